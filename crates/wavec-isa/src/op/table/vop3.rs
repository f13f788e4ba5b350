//! Vector arithmetic that has only the long encoding on gfx1030. The parent module explains the rows.

macro_rules! vop3 {
    ($next:ident $($more:ident)*; $($earlier:tt)*) => { $next! { $($more)*; $($earlier)*
        Vop3 [F32] [F32 F32 F32] [COMMUTATIVE INPUT_MODS CLAMP OMOD] {
            v_fma_legacy_f32 [_ _ _ _ _ 320 521 521 521] .named(Gfx11, "v_fma_dx9_zero_f32");
            v_mad_legacy_f32 [320 320 448 448 320 _ _ _ _];
            v_mad_f32 [321 321 449 449 321 _ _ _ _];
        }
        Vop3 [B32] [B32 B32 B32] [COMMUTATIVE CLAMP DPP] {
            v_mad_i32_i24 [322 322 450 450 322 322 522 522 522];
            v_mad_u32_u24 [323 323 451 451 323 323 523 523 523];
            v_sad_u8 [346 346 473 473 346 346 546 546 546];
            v_sad_hi_u8 [347 347 474 474 347 347 547 547 547];
            v_sad_u16 [348 348 475 475 348 348 548 548 548];
            v_sad_u32 [349 349 476 476 349 349 549 549 549];
        }
        Vop3 [F32] [F32 F32 F32] [INPUT_MODS CLAMP OMOD DPP] {
            v_cubeid_f32 [324 324 452 452 324 324 524 524 524];
            v_cubesc_f32 [325 325 453 453 325 325 525 525 525];
            v_cubetc_f32 [326 326 454 454 326 326 526 526 526];
            v_cubema_f32 [327 327 455 455 327 327 527 527 527];
            v_mullit_f32 [336 336 _ _ 336 336 536 536 536];
        }
        Vop3 [B32] [B32 B32 B32] [DPP] {
            v_bfe_u32 [328 328 456 456 328 328 528 528 528];
            v_bfe_i32 [329 329 457 457 329 329 529 529 529];
            v_bfi_b32 [330 330 458 458 330 330 530 530 530];
            v_lerp_u8 [333 333 461 461 333 333 533 533 533];
            v_perm_b32 [_ _ 493 493 836 836 580 580 580];
            v_lshl_add_u32 [_ _ _ 509 838 838 582 582 582];
            v_lshl_or_b32 [_ _ _ 512 879 879 598 598 598];
        }
        Vop3 [F32] [F32 F32 F32] [COMMUTATIVE INPUT_MODS CLAMP OMOD DPP] {
            v_fma_f32 [331 331 459 459 331 331 531 531 531];
            v_min3_f32 [337 337 464 464 337 337 537 537 553] .named(Gfx12, "v_min3_num_f32");
            v_max3_f32 [340 340 467 467 340 340 540 540 554] .named(Gfx12, "v_max3_num_f32");
            v_med3_f32 [343 343 470 470 343 343 543 543 561] .named(Gfx12, "v_med3_num_f32");
            v_maxmin_f32 [_ _ _ _ _ _ 606 606 617] .named(Gfx12, "v_maxmin_num_f32");
            v_minmax_f32 [_ _ _ _ _ _ 607 607 616] .named(Gfx12, "v_minmax_num_f32");
            v_minimum3_f32 [_ _ _ _ _ _ _ _ 557];
            v_maximum3_f32 [_ _ _ _ _ _ _ _ 558];
            v_minimummaximum_f32 [_ _ _ _ _ _ _ _ 620];
            v_maximumminimum_f32 [_ _ _ _ _ _ _ _ 621];
        }
        Vop3 [F64] [F64 F64 F64] [COMMUTATIVE INPUT_MODS CLAMP OMOD] {
            v_fma_f64 [332 332 460 460 332 332 532 532 532];
        }
        Vop3 [B32] [B32 B32 B32] [OP_SEL DPP] {
            v_alignbit_b32 [334 334 462 462 334 334 534 534 534];
            v_alignbyte_b32 [335 335 463 463 335 335 535 535 535];
        }
        Vop3 [B32] [B32 B32 B32] [COMMUTATIVE DPP] {
            v_min3_i32 [338 338 465 465 338 338 538 538 538];
            v_min3_u32 [339 339 466 466 339 339 539 539 539];
            v_max3_i32 [341 341 468 468 341 341 541 541 541];
            v_max3_u32 [342 342 469 469 342 342 542 542 542];
            v_med3_i32 [344 344 471 471 344 344 544 544 544];
            v_med3_u32 [345 345 472 472 345 345 545 545 545];
            v_xor3_b32 [_ _ _ _ 376 376 576 576 576];
            v_xad_u32 [_ _ _ 499 837 837 581 581 581];
            v_add_lshl_u32 [_ _ _ 510 839 839 583 583 583];
            v_add3_u32 [_ _ _ 511 877 877 597 597 597];
            v_and_or_b32 [_ _ _ 513 881 881 599 599 599];
            v_or3_b32 [_ _ _ 514 882 882 600 600 600];
            v_maxmin_u32 [_ _ _ _ _ _ 610 610 610];
            v_minmax_u32 [_ _ _ _ _ _ 611 611 611];
            v_maxmin_i32 [_ _ _ _ _ _ 612 612 612];
            v_minmax_i32 [_ _ _ _ _ _ 613 613 613];
        }
        Vop3 [B32] [F32 B32 B32] [INPUT_MODS CLAMP DPP] {
            v_cvt_pk_u8_f32 [350 350 477 477 350 350 550 550 550];
        }
        Vop3 [F32] [F32 F32 F32] [INPUT_MODS CLAMP OMOD] {
            v_div_fixup_f32 [351 351 478 478 351 351 551 551 551];
        }
        Vop3 [F64] [F64 F64 F64] [INPUT_MODS CLAMP OMOD] {
            v_div_fixup_f64 [352 352 479 479 352 352 552 552 552];
        }
        Vop3 [F64] [F64 F64] [COMMUTATIVE INPUT_MODS CLAMP OMOD] {
            v_add_f64 [356 356 640 640 356 356 807 807 2] .moved(Gfx12, Vop2);
            v_mul_f64 [357 357 641 641 357 357 808 808 6] .moved(Gfx12, Vop2);
            v_min_f64 [358 358 642 642 358 358 809 809 13] .named(Gfx12, "v_min_num_f64").moved(Gfx12, Vop2);
            v_max_f64 [359 359 643 643 359 359 810 810 14] .named(Gfx12, "v_max_num_f64").moved(Gfx12, Vop2);
            v_minimum_f64 [_ _ _ _ _ _ _ _ 833];
            v_maximum_f64 [_ _ _ _ _ _ _ _ 834];
        }
        Vop3 [F64] [F64 B32] [INPUT_MODS CLAMP OMOD] {
            v_ldexp_f64 [360 360 644 644 360 360 811 811 811];
            v_trig_preop_f64 [372 372 658 658 372 372 815 815 815];
        }
        Vop3 [B32] [B32 B32] [COMMUTATIVE] {
            v_mul_lo_u32 [361 361 645 645 361 361 812 812 812];
            v_mul_hi_u32 [362 362 646 646 362 362 813 813 813];
            v_mul_hi_i32 [364 364 647 647 364 364 814 814 814];
            v_mul_lo_i32 [363 363 _ _ 363 _ _ _ _];
        }
        Vop3 [F32 Mask] [F32 F32 F32] [INPUT_MODS CLAMP OMOD] {
            v_div_scale_f32 [365 365 480 480 365 365 764 764 764];
        }
        Vop3 [F64 Mask] [F64 F64 F64] [INPUT_MODS CLAMP OMOD] {
            v_div_scale_f64 [366 366 481 481 366 366 765 765 765];
        }
        Vop3 [F32] [F32 F32 F32 Mask] [INPUT_MODS CLAMP OMOD] {
            v_div_fmas_f32 [367 367 482 482 367 367 567 567 567];
        }
        Vop3 [F64] [F64 F64 F64 Mask] [INPUT_MODS CLAMP OMOD] {
            v_div_fmas_f64 [368 368 483 483 368 368 568 568 568];
        }
        Vop3 [B32] [B32 B32 B32] [CLAMP DPP] {
            v_msad_u8 [369 369 484 484 369 369 569 569 569];
        }
        Vop3 [B64] [B64 B32 B64] [CLAMP] {
            v_qsad_pk_u16_u8 [_ 370 485 485 370 370 570 570 570];
            v_mqsad_pk_u16_u8 [371 371 486 486 371 371 571 571 571];
        }
        Vop3 [B128] [B64 B32 B128] [CLAMP] {
            v_mqsad_u32_u8 [_ 373 487 487 373 373 573 573 573];
        }
        Vop3 [B64 Mask] [B32 B32 B64] [COMMUTATIVE CLAMP] {
            v_mad_u64_u32 [_ 374 488 488 374 374 766 766 766] .named(Gfx12, "v_mad_co_u64_u32");
        }
        Vop3 [I64 Mask] [B32 B32 I64] [COMMUTATIVE CLAMP] {
            v_mad_i64_i32 [_ 375 489 489 375 375 767 767 767] .named(Gfx12, "v_mad_co_i64_i32");
        }
        Vop3 [B64] [B32 B64] [] {
            v_lshlrev_b64 [_ _ 655 655 767 767 828 828 31] .moved(Gfx12, Vop2);
            v_lshrrev_b64 [_ _ 656 656 768 768 829 829 829];
        }
        Vop3 [I64] [B32 I64] [] {
            v_ashrrev_i64 [_ _ 657 657 769 769 830 830 830];
        }
        Vop3 [B16] [B16 B16] [COMMUTATIVE CLAMP OP_SEL SDWA DPP] {
            v_add_nc_u16 [_ _ 38 38 771 771 771 771 771] .named(Gfx8, "v_add_u16").moved(Gfx8, Vop2).named(Gfx10, "v_add_nc_u16").moved(Gfx10, Vop3);
        }
        Vop3 [B16] [B16 B16] [CLAMP OP_SEL SDWA DPP] {
            v_sub_nc_u16 [_ _ 39 39 772 772 772 772 772] .swaps(v_subrev_u16).named(Gfx8, "v_sub_u16").moved(Gfx8, Vop2).named(Gfx10, "v_sub_nc_u16").moved(Gfx10, Vop3);
        }
        Vop3 [B16] [B16 B16] [COMMUTATIVE OP_SEL SDWA DPP] {
            v_mul_lo_u16 [_ _ 41 41 773 773 773 773 773] .moved(Gfx8, Vop2).moved(Gfx10, Vop3);
            v_max_u16 [_ _ 47 47 777 777 777 777 777] .moved(Gfx8, Vop2).moved(Gfx10, Vop3);
            v_max_i16 [_ _ 48 48 778 778 778 778 778] .moved(Gfx8, Vop2).moved(Gfx10, Vop3);
            v_min_u16 [_ _ 49 49 779 779 779 779 779] .moved(Gfx8, Vop2).moved(Gfx10, Vop3);
            v_min_i16 [_ _ 50 50 780 780 780 780 780] .moved(Gfx8, Vop2).moved(Gfx10, Vop3);
        }
        Vop3 [B16] [B16 B16] [OP_SEL SDWA DPP] {
            v_lshrrev_b16 [_ _ 43 43 775 775 825 825 825] .moved(Gfx8, Vop2).moved(Gfx10, Vop3);
            v_ashrrev_i16 [_ _ 44 44 776 776 826 826 826] .moved(Gfx8, Vop2).moved(Gfx10, Vop3);
            v_lshlrev_b16 [_ _ 42 42 788 788 824 824 824] .moved(Gfx8, Vop2).moved(Gfx10, Vop3);
        }
        Vop3 [B16] [B16 B16] [COMMUTATIVE CLAMP OP_SEL DPP] {
            v_add_nc_i16 [_ _ _ 670 781 781 781 781 781] .named(Gfx9, "v_add_i16").named(Gfx10, "v_add_nc_i16");
        }
        Vop3 [B16] [B16 B16] [CLAMP OP_SEL DPP] {
            v_sub_nc_i16 [_ _ _ 671 782 782 782 782 782] .named(Gfx9, "v_sub_i16").named(Gfx10, "v_sub_nc_i16");
        }
        Vop3 [B32 Mask] [B32 B32] [COMMUTATIVE CLAMP SDWA DPP] {
            v_add_co_u32 [37 37 25 25 783 783 768 768 768] .named(Gfx6, "v_add_i32").moved(Gfx6, Vop2).named(Gfx8, "v_add_u32").named(Gfx9, "v_add_co_u32").moved(Gfx10, Vop3);
        }
        Vop3 [B32 Mask] [B32 B32] [CLAMP SDWA DPP] {
            v_sub_co_u32 [38 38 26 26 784 784 769 769 769] .swaps(v_subrev_co_u32).named(Gfx6, "v_sub_i32").moved(Gfx6, Vop2).named(Gfx8, "v_sub_u32").named(Gfx9, "v_sub_co_u32").moved(Gfx10, Vop3);
            v_subrev_co_u32 [39 39 27 27 793 793 770 770 770] .swaps(v_sub_co_u32).named(Gfx6, "v_subrev_i32").moved(Gfx6, Vop2).named(Gfx8, "v_subrev_u32").named(Gfx9, "v_subrev_co_u32").moved(Gfx10, Vop3);
        }
        Vop3 [F16x2] [F16 F16] [INPUT_MODS CLAMP OP_SEL DPP] {
            v_pack_b32_f16 [_ _ _ 672 785 785 785 785 785];
        }
        Vop3 [B16x2] [F16 F16] [INPUT_MODS CLAMP OP_SEL DPP] {
            v_cvt_pknorm_i16_f16 [_ _ _ 665 786 786 786 786 786] .named(Gfx11, "v_cvt_pk_norm_i16_f16");
            v_cvt_pknorm_u16_f16 [_ _ _ 666 787 787 787 787 787] .named(Gfx11, "v_cvt_pk_norm_u16_f16");
        }
        Vop3 [B16] [B16 B16 B16] [COMMUTATIVE CLAMP OP_SEL DPP] {
            v_mad_u16 [_ _ 491 516 832 832 577 577 577];
            v_min3_i16 [_ _ _ 501 850 850 586 586 586];
            v_min3_u16 [_ _ _ 502 851 851 587 587 587];
            v_max3_i16 [_ _ _ 504 853 853 589 589 589];
            v_max3_u16 [_ _ _ 505 854 854 590 590 590];
            v_med3_i16 [_ _ _ 507 856 856 592 592 592];
            v_med3_u16 [_ _ _ 508 857 857 593 593 593];
            v_mad_i16 [_ _ 492 517 862 862 595 595 595];
        }
        Vop3 [F16] [F16 F16 F16] [COMMUTATIVE INPUT_MODS CLAMP OMOD OP_SEL DPP] {
            v_fma_f16 [_ _ 494 518 843 843 584 584 584];
            v_min3_f16 [_ _ _ 500 849 849 585 585 555] .named(Gfx12, "v_min3_num_f16");
            v_max3_f16 [_ _ _ 503 852 852 588 588 556] .named(Gfx12, "v_max3_num_f16");
            v_med3_f16 [_ _ _ 506 855 855 591 591 562] .named(Gfx12, "v_med3_num_f16");
        }
        Vop3 [F16] [F16 F16 F16] [INPUT_MODS CLAMP OMOD OP_SEL DPP] {
            v_div_fixup_f16 [_ _ 495 519 863 863 596 596 596];
        }
        Vop3 [B32] [B32 B32] [SCALAR_DEF] {
            v_readlane_b32 [1 1 649 649 864 864 864 864 864] .moved(Gfx6, Vop2).moved(Gfx8, Vop3);
        }
        Vop3 [B32] [B32 B32 B32] [TIED] {
            v_writelane_b32 [2 2 650 650 865 865 865 865 865] .moved(Gfx6, Vop2).moved(Gfx8, Vop3);
        }
        Vop3 [F32] [F32 B32] [INPUT_MODS CLAMP OMOD DPP] {
            v_ldexp_f32 [43 43 648 648 866 866 796 796 796] .moved(Gfx6, Vop2).moved(Gfx8, Vop3);
        }
        Vop3 [B32] [B32 B32] [DPP] {
            v_bfm_b32 [30 30 659 659 867 867 797 797 797] .moved(Gfx6, Vop2).moved(Gfx8, Vop3);
            v_bcnt_u32_b32 [34 34 651 651 868 868 798 798 798] .moved(Gfx6, Vop2).moved(Gfx8, Vop3);
            v_mbcnt_lo_u32_b32 [35 35 652 652 869 869 799 799 799] .moved(Gfx6, Vop2).moved(Gfx8, Vop3);
            v_mbcnt_hi_u32_b32 [36 36 653 653 870 870 800 800 800] .moved(Gfx6, Vop2).moved(Gfx8, Vop3);
        }
        Vop3 [B16x2] [F32 F32] [INPUT_MODS CLAMP DPP] {
            v_cvt_pknorm_i16_f32 [45 45 660 660 872 872 801 801 801] .moved(Gfx6, Vop2).moved(Gfx8, Vop3).named(Gfx11, "v_cvt_pk_norm_i16_f32");
            v_cvt_pknorm_u16_f32 [46 46 661 661 873 873 802 802 802] .moved(Gfx6, Vop2).moved(Gfx8, Vop3).named(Gfx11, "v_cvt_pk_norm_u16_f32");
            v_cvt_pk_i16_f32 [_ _ _ _ _ _ 774 774 774];
            v_cvt_pk_u16_f32 [_ _ _ _ _ _ 775 775 775];
        }
        Vop3 [B16x2] [B32 B32] [DPP] {
            v_cvt_pk_u16_u32 [48 48 663 663 874 874 803 803 803] .moved(Gfx6, Vop2).moved(Gfx8, Vop3);
            v_cvt_pk_i16_i32 [49 49 664 664 875 875 804 804 804] .moved(Gfx6, Vop2).moved(Gfx8, Vop3);
        }
        Vop3 [B32] [B16 B16 B32] [COMMUTATIVE CLAMP OP_SEL DPP] {
            v_mad_u32_u16 [_ _ _ 497 883 883 601 601 601];
            v_mad_i32_i16 [_ _ _ 498 885 885 602 602 602];
        }
        Vop3 [B32] [B32 B32] [CLAMP DPP] {
            v_sub_nc_i32 [_ _ _ 669 886 886 805 805 805] .named(Gfx9, "v_sub_i32").named(Gfx10, "v_sub_nc_i32");
        }
        Vop3 [B32] [B32 B32 B32] [OP_SEL] {
            v_permlane16_b32 [_ _ _ _ 887 887 603 603 603];
            v_permlanex16_b32 [_ _ _ _ 888 888 604 604 604];
        }
        Vop3 [B32] [B32 B32] [COMMUTATIVE CLAMP DPP] {
            v_add_nc_i32 [_ _ _ 668 895 895 806 806 806] .named(Gfx9, "v_add_i32").named(Gfx10, "v_add_nc_i32");
        }
        Vop3 [F16] [F16 F16 F16] [COMMUTATIVE INPUT_MODS CLAMP OMOD] {
            v_mad_legacy_f16 [_ _ _ 490 _ _ _ _ _];
            v_fma_legacy_f16 [_ _ _ 494 _ _ _ _ _];
        }
        Vop3 [B16] [B16 B16 B16] [COMMUTATIVE CLAMP] {
            v_mad_legacy_u16 [_ _ _ 491 _ _ _ _ _];
            v_mad_legacy_i16 [_ _ _ 492 _ _ _ _ _];
        }
        Vop3 [F16] [F16 F16 F16] [INPUT_MODS CLAMP OMOD] {
            v_div_fixup_legacy_f16 [_ _ _ 495 _ _ _ _ _];
        }
        Vop3 [B32] [F32 B32 B32] [TIED INPUT_MODS CLAMP] {
            v_cvt_pkaccum_u8_f32 [44 44 496 496 _ _ _ _ _] .moved(Gfx6, Vop2).moved(Gfx8, Vop3);
        }
        Vop3 [F16] [F16 F16 F16] [COMMUTATIVE INPUT_MODS CLAMP OMOD OP_SEL] {
            v_mad_f16 [_ _ 490 515 _ _ _ _ _];
        }
        Vop3 [B16] [B16 B16 Mask] [INPUT_MODS DPP] {
            v_cndmask_b16 [_ _ _ _ _ _ 605 605 605];
        }
        Vop3 [F16] [F16 F16 F16] [COMMUTATIVE INPUT_MODS CLAMP OMOD DPP] {
            v_maxmin_f16 [_ _ _ _ _ _ 608 608 619] .named(Gfx12, "v_maxmin_num_f16");
            v_minmax_f16 [_ _ _ _ _ _ 609 609 618] .named(Gfx12, "v_minmax_num_f16");
            v_minimum3_f16 [_ _ _ _ _ _ _ _ 559];
            v_maximum3_f16 [_ _ _ _ _ _ _ _ 560];
            v_minimummaximum_f16 [_ _ _ _ _ _ _ _ 622];
            v_maximumminimum_f16 [_ _ _ _ _ _ _ _ 623];
        }
        Vop3 [F16] [F16x2 F16x2 F16] [COMMUTATIVE INPUT_MODS DPP] {
            v_dot2_f16_f16 [_ _ _ _ _ _ 614 614 614];
        }
        Vop3 [B16] [B16x2 B16x2 B16] [COMMUTATIVE INPUT_MODS DPP] {
            v_dot2_bf16_bf16 [_ _ _ _ _ _ 615 615 615];
        }
        Vop3 [B16] [B16 B16] [COMMUTATIVE DPP] {
            v_and_b16 [_ _ _ _ _ _ 866 866 866];
            v_or_b16 [_ _ _ _ _ _ 867 867 867];
            v_xor_b16 [_ _ _ _ _ _ 868 868 868];
        }
        Vop3 [F32] [F32] [TRANSCENDENTAL SCALAR_DEF INPUT_MODS CLAMP OMOD] {
            v_s_exp_f32 [_ _ _ _ _ _ _ _ 640];
            v_s_log_f32 [_ _ _ _ _ _ _ _ 642];
            v_s_rcp_f32 [_ _ _ _ _ _ _ _ 644];
            v_s_rsq_f32 [_ _ _ _ _ _ _ _ 646];
            v_s_sqrt_f32 [_ _ _ _ _ _ _ _ 648];
        }
        Vop3 [F16] [F16] [TRANSCENDENTAL SCALAR_DEF INPUT_MODS CLAMP OMOD] {
            v_s_exp_f16 [_ _ _ _ _ _ _ _ 641];
            v_s_log_f16 [_ _ _ _ _ _ _ _ 643];
            v_s_rcp_f16 [_ _ _ _ _ _ _ _ 645];
            v_s_rsq_f16 [_ _ _ _ _ _ _ _ 647];
            v_s_sqrt_f16 [_ _ _ _ _ _ _ _ 649];
        }
        Vop3 [B32] [B32 B32] [OP_SEL] {
            v_permlane16_var_b32 [_ _ _ _ _ _ _ _ 783];
            v_permlanex16_var_b32 [_ _ _ _ _ _ _ _ 784];
        }
        Vop3 [F32] [F32 F32] [COMMUTATIVE INPUT_MODS CLAMP OMOD DPP] {
            v_minimum_f32 [_ _ _ _ _ _ _ _ 869];
            v_maximum_f32 [_ _ _ _ _ _ _ _ 870];
        }
        Vop3 [F16] [F16 F16] [COMMUTATIVE INPUT_MODS CLAMP OMOD DPP] {
            v_minimum_f16 [_ _ _ _ _ _ _ _ 871];
            v_maximum_f16 [_ _ _ _ _ _ _ _ 872];
        }
        Vop3 [B16] [F32 F32] [INPUT_MODS OP_SEL DPP] {
            v_cvt_pk_fp8_f32 [_ _ _ _ _ _ _ _ 873];
            v_cvt_pk_bf8_f32 [_ _ _ _ _ _ _ _ 874];
        }
        Vop3 [B32] [F32 B32] [INPUT_MODS DPP] {
            v_cvt_sr_fp8_f32 [_ _ _ _ _ _ _ _ 875];
            v_cvt_sr_bf8_f32 [_ _ _ _ _ _ _ _ 876];
        }
        Vop3 [B64] [B64 B32] [] {
            v_lshl_b64 [353 353 _ _ _ _ _ _ _];
            v_lshr_b64 [354 354 _ _ _ _ _ _ _];
        }
        Vop3 [I64] [I64 B32] [] {
            v_ashr_i64 [355 355 _ _ _ _ _ _ _];
        }
    }};
}

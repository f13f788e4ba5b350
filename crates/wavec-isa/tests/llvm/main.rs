//! Checks the opcode table, encoder, decoder and printer against `llvm-mc-22`.

mod assembler;
mod samples;

use std::collections::BTreeMap;

use assembler::{assemble_lines, assemble_program, elf_machine, llvm_mc_is_installed};
use wavec_isa::{
    Encoding, Generation, Gpu, Inst, Op, Operand, Target, WaveSize, decode, disassemble, encode,
    listing,
};

fn words_of(target: Target, inst: &Inst) -> Option<Vec<u32>> {
    let mut words = Vec::new();
    encode(target, inst, &mut words).ok().map(|()| words)
}

/// Every sample that we encode must decode to itself, and LLVM must make the same words from its text.
fn check_every_row(gpu: Gpu, wave_size: WaveSize) {
    let target = Target::new(gpu, wave_size);
    let mut faults: BTreeMap<Op, String> = BTreeMap::new();
    let mut cases = Vec::new();
    for &op in Op::ALL.iter().filter(|op| op.exists_on(gpu) || op.has_encoding(Encoding::Dual, gpu))
    {
        let before = cases.len();
        for inst in samples::of(op, target) {
            let Some(words) = words_of(target, &inst) else { continue };
            let decoded = decode(target, &words);
            if decoded != Ok((samples::as_decoded(inst, target), words.len())) {
                faults.entry(op).or_insert(format!("{inst:?} decodes as {decoded:?}"));
            }
            // A listing gives the few instructions that LLVM cannot spell as numbers.
            let line = &disassemble(target, &words, words.len())[0];
            if !line.text.starts_with(".long") {
                cases.push((op, inst.display(target).to_string(), words));
            }
        }
        if cases.len() == before && op.exists_on(gpu) {
            let error = encode(target, &samples::of(op, target)[0], &mut Vec::new());
            faults.insert(op, format!("no sample encodes: {}", error.unwrap_err()));
        }
    }
    if llvm_mc_is_installed() {
        let results = assemble_lines(target, cases.iter().map(|(_, text, _)| text.as_str()));
        for ((op, text, words), result) in cases.iter().zip(results) {
            if result.as_ref() != Ok(words) {
                faults
                    .entry(*op)
                    .or_insert(format!("{text}: ours {words:08x?}, LLVM {result:08x?}"));
            }
        }
    }
    let report: Vec<String> = faults.into_values().collect();
    assert!(report.is_empty(), "{} opcodes fail on {gpu}:\n{}", report.len(), report.join("\n"));
}

macro_rules! row_tests {
    ($($name:ident: $gpu:ident $wave_size:ident,)*) => {$(
        #[test]
        fn $name() {
            check_every_row(Gpu::$gpu, WaveSize::$wave_size);
        }
    )*};
}

row_tests! {
    every_row_on_gfx600: Gfx600 Wave64,
    every_row_on_gfx700: Gfx700 Wave64,
    every_row_on_gfx803: Gfx803 Wave64,
    every_row_on_gfx900: Gfx900 Wave64,
    every_row_on_gfx906: Gfx906 Wave64,
    every_row_on_gfx1011: Gfx1011 Wave64,
    every_row_on_gfx1030_wave32: Gfx1030 Wave32,
    every_row_on_gfx1030_wave64: Gfx1030 Wave64,
    every_row_on_gfx1100: Gfx1100 Wave32,
    every_row_on_gfx1150: Gfx1150 Wave64,
    every_row_on_gfx1200_wave32: Gfx1200 Wave32,
    every_row_on_gfx1201_wave64: Gfx1201 Wave64,
}

/// GPUs of one generation differ in a few opcodes.
#[test]
fn each_gpu_has_the_opcodes_and_elf_number_that_llvm_gives_it() {
    if !llvm_mc_is_installed() {
        return;
    }
    for &gpu in Gpu::ALL {
        let target = Target::new(gpu, WaveSize::Wave64);
        assert_eq!(gpu.elf_machine(), elf_machine(target), "{gpu}");
        let relatives = || Gpu::ALL.iter().filter(|other| other.generation() == gpu.generation());
        let cases: Vec<(Op, String)> = Op::ALL
            .iter()
            .filter(|op| relatives().any(|&other| op.exists_on(other) != op.exists_on(gpu)))
            .filter_map(|&op| {
                let owner = Target::new(
                    *relatives().find(|&&other| op.exists_on(other))?,
                    target.wave_size,
                );
                let inst =
                    samples::of(op, owner).into_iter().find(|i| words_of(owner, i).is_some())?;
                Some((op, inst.display(owner).to_string()))
            })
            .collect();
        let results = assemble_lines(target, cases.iter().map(|(_, text)| text.as_str()));
        for ((op, text), result) in cases.iter().zip(results) {
            assert_eq!(op.exists_on(gpu), result.is_ok(), "{text} on {gpu}");
        }
    }
}

#[test]
fn a_listing_has_labels_and_data_and_assembles_to_its_words() {
    let target = Target::new(Gpu::Gfx1030, WaveSize::Wave64);
    let mut words = Vec::new();
    for inst in [
        Inst::sopp(Op::s_cbranch_execz, 3),
        Inst::new(Op::v_mov_b32, &[Operand::vgpr(0)], &[Operand::Literal(1)]),
        Inst::sopp(Op::s_cbranch_scc1, -3i16 as u16),
        Inst::sopp(Op::s_endpgm, 0),
    ] {
        encode(target, &inst, &mut words).unwrap();
    }
    words.push(0xffff_ffff);
    let code_dwords = words.len();
    words.extend([0xbf9f_0000; 5].into_iter().chain([1, 2]));
    let text = listing(target, &words, code_dwords);
    assert_eq!(
        text,
        "\ts_cbranch_execz 2f\n1:\n\tv_mov_b32_e32 v0, lit(0x1)\n\ts_cbranch_scc1 1b\n2:\n\
         \ts_endpgm\n\t.long 0xffffffff\n\t.fill 5, 4, 0xbf9f0000\n\t.long 0x00000001, 0x00000002\n"
    );
    if llvm_mc_is_installed() {
        assert_eq!(assemble_program(target, &text.repeat(2)), words.repeat(2));
    }
}

#[test]
fn any_words_give_a_listing() {
    let mut state = 1u64;
    let mut next = move || {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 32) as u32
    };
    for generation in Generation::ALL {
        let gpu = *Gpu::ALL.iter().find(|gpu| gpu.generation() == generation).unwrap();
        let target = Target::new(gpu, gpu.wave_sizes()[0]);
        let words: Vec<u32> = (0..20_000).map(|_| next() | next() & 0xc000_0000).collect();
        let lines = disassemble(target, &words, words.len());
        assert_eq!(lines.iter().map(|line| line.words.len()).sum::<usize>(), words.len());
    }
}

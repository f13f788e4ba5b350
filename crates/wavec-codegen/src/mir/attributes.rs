//! The `name=value` parts of an instruction's text. One walk serves printing and parsing.

use super::Draft;
use wavec_isa::{
    Cache, Dim, Dpp8, Dpp16, DppControl, Encoding, Fields, ImageFlags, Omod, SdwaSel, SdwaUnused,
};

pub(super) trait Attribute {
    fn text(&self) -> String;
    fn read(&mut self, text: &str) -> Option<()>;
}

macro_rules! attribute {
    ($($ty:ty),*: |$this:ident| $text:expr, |$word:ident| $read:expr) => {$(
        impl Attribute for $ty {
            fn text(&self) -> String {
                let $this = self;
                $text
            }

            fn read(&mut self, $word: &str) -> Option<()> {
                *self = $read?;
                Some(())
            }
        }
    )*};
}

fn named<T: Attribute>(all: impl IntoIterator<Item = T>, name: &str) -> Option<T> {
    all.into_iter().find(|value| value.text() == name)
}

fn dpp_controls() -> impl Iterator<Item = DppControl> {
    use DppControl::*;
    let plain = [WaveShl1, WaveRol1, WaveShr1, WaveRor1, RowMirror, RowHalfMirror];
    let counted = [QuadPerm, RowShl, RowShr, RowRor, RowShare, RowXmask];
    let counted = counted.into_iter().flat_map(|control| (0..=u8::MAX).map(control));
    counted.chain(plain).chain([RowBcast15, RowBcast31])
}

const ENCODINGS: [Encoding; 7] = {
    use Encoding::*;
    [Native, Vop3, Sdwa, Dpp16, Dpp8, Vop3Dpp16, Vop3Dpp8]
};
const UNUSED: [SdwaUnused; 3] = [SdwaUnused::Zero, SdwaUnused::SignExtend, SdwaUnused::Preserve];

attribute!(bool, u8, u16, u32, i32: |this| this.to_string(), |word| word.parse().ok());
attribute!(Cache, ImageFlags: |this| this.bits().to_string(), |word| Self::from_bits(word.parse().ok()?));
attribute!(Dim, Omod, SdwaSel: |this| format!("{this:?}"), |word| named(Self::ALL, word));
attribute!(Encoding: |this| format!("{this:?}"), |word| named(ENCODINGS, word));
attribute!(SdwaUnused: |this| format!("{this:?}"), |word| named(UNUSED, word));
attribute!(DppControl: |this| format!("{this:?}"), |word| named(dpp_controls(), word));

/// Each kind of fields that exists before registers do, with its name and its default values.
pub(super) fn blank_fields() -> [(&'static str, Fields); 11] {
    [
        ("imm", Fields::Imm(0)),
        ("smem", Fields::Smem(Default::default())),
        ("buffer", Fields::Buffer(Default::default())),
        ("flat", Fields::Flat(Default::default())),
        ("ds", Fields::Ds(Default::default())),
        ("image", Fields::Image(Default::default())),
        ("export", Fields::Export(Default::default())),
        ("interp", Fields::Interp(Default::default())),
        ("sdwa", Fields::Sdwa(Default::default())),
        ("dpp16", Fields::Dpp16(Dpp16::new(DppControl::QuadPerm(0)))),
        ("dpp8", Fields::Dpp8(Dpp8 { lanes: [0; 8], fetch_inactive: false })),
    ]
}

pub(super) fn for_each(draft: &mut Draft, mut visit: impl FnMut(&str, &mut dyn Attribute)) {
    macro_rules! each {
        ($owner:expr; $($name:ident)*) => {{ $(visit(stringify!($name), &mut $owner.$name);)* }};
    }
    each!(draft; encoding memory);
    each!(draft.mods; neg abs op_sel op_sel_hi neg_hi clamp omod);
    match &mut draft.fields {
        Fields::None | Fields::Dual(_) => {}
        Fields::Imm(value) => visit("value", value),
        Fields::Smem(smem) => each!(smem; offset cache),
        Fields::Buffer(buffer) => each!(buffer; offset offen idxen addr64 lds tfe format cache),
        Fields::Flat(flat) => each!(flat; offset lds cache),
        Fields::Ds(ds) => each!(ds; offset0 offset1 gds),
        Fields::Image(image) => each!(image; dmask dim flags cache),
        Fields::Export(export) => {
            visit("target", &mut export.target.0);
            each!(export; mask done compr vm row_en);
        }
        Fields::Interp(interp) => each!(interp; attr chan high wait_vdst skip_vsrc_wait),
        Fields::Sdwa(sdwa) => {
            each!(sdwa; dst_sel dst_unused sext);
            visit("src0_sel", &mut sdwa.src_sel[0]);
            visit("src1_sel", &mut sdwa.src_sel[1]);
        }
        Fields::Dpp16(dpp) => each!(dpp; control row_mask bank_mask bound_ctrl fetch_inactive),
        Fields::Dpp8(dpp) => {
            each!(dpp; fetch_inactive);
            for (index, lane) in dpp.lanes.iter_mut().enumerate() {
                visit(&format!("lane{index}"), lane);
            }
        }
    }
}

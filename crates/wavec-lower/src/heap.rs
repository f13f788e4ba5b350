//! Descriptors and data in heaps, of which the driver gives only the address.

use wavec_abi::{DescriptorKind, DescriptorType, Handle};
use wavec_ir::{Builder, Heap, Type, Value};

use crate::lowering::Lowering;

impl Lowering<'_> {
    #[cold]
    pub fn heap_descriptor(
        &mut self,
        b: &mut Builder,
        heap: Heap,
        kind: DescriptorKind,
        offset: Value,
    ) -> Value {
        let within =
            DescriptorType::SampledImage.fmask_offset().filter(|_| kind == DescriptorKind::Fmask);
        let (within, words) = (within.unwrap_or(0), kind.words());
        let constant = b.function.constant(offset).filter(|&offset| offset < 1 << 30);
        self.ask_for(b, Type::dwords(words as usize), |abi, b| {
            let address = abi.heap_address(b, heap)?;
            Ok(match constant {
                Some(offset) => b.load(address, None, offset as u32 + within, words),
                None => b.load(address, Some(Handle(offset)), within, words),
            })
        })
    }

    #[cold]
    pub fn heap_address(&mut self, b: &mut Builder, heap: Heap, half: u8) -> Value {
        let address = self.ask_for(b, Type::B64, |abi, b| abi.heap_address(b, heap));
        b.extract(address, half.into())
    }
}

//! What a wave asks of the fixed function around its shader stage.

use wavec_isa::{Ds, Export, Op};

use crate::fault::FaultKind;
use crate::wave::Wave;

/// The fixed function of a stage. `Wave::index` tells the waves of a workgroup apart.
pub(crate) trait Stage {
    /// Takes an export from the lanes of `exec`. `sources` index the wave's VGPRs.
    fn export(
        &mut self,
        _wave: &Wave,
        _export: &Export,
        _sources: [usize; 4],
    ) -> Result<(), FaultKind> {
        Err(FaultKind::Illegal("this stage cannot export".into()))
    }

    /// The words P0, P10 and P20 of one channel of an attribute, for the primitive of a quad.
    /// For 16-bit inputs each word has two halves.
    fn parameter(
        &mut self,
        _wave: &Wave,
        _quad: usize,
        _attribute: u32,
        _channel: u32,
    ) -> Result<[u32; 3], FaultKind> {
        Err(FaultKind::Illegal("only a pixel shader can interpolate".into()))
    }

    /// Takes an `s_sendmsg`, whose payload is in `m0`.
    fn send_message(&mut self, _wave: &Wave, message: u16) -> Result<(), FaultKind> {
        Err(FaultKind::Illegal(format!("this stage cannot send message {message:#x}")))
    }

    /// Takes an ordered count or an update of a streamout register, and gives the old value.
    fn count(&mut self, _wave: &Wave, op: Op, _fields: Ds, _data: u32) -> Result<u32, FaultKind> {
        Err(FaultKind::Illegal(format!("{op} outside an NGG group with NGG_WAVE_ID_EN")))
    }

    /// The pixel, or the global invocation ID, of a lane of the workgroup's wave number `wave`.
    fn invocation(&self, _wave: usize, _wave_size: usize, _lane: usize) -> Option<[u32; 3]> {
        None
    }

    fn framebuffer_size(&self) -> [u32; 2] {
        [0; 2]
    }

    /// Hears of an `s_endpgm`, and may refuse it, as for a missing final export.
    fn end(&mut self, _wave: &Wave) -> Result<(), FaultKind> {
        Ok(())
    }
}

/// A stage that has no fixed function to talk to.
pub(crate) struct Isolated;

impl Stage for Isolated {}

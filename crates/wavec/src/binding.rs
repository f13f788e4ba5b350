//! Picks the binding model of a compilation.

use borsh::{BorshDeserialize, BorshSerialize};
use wavec_abi::{Layouts, PipelineInfo, ShaderAbi};

use crate::infer::invalid;
use crate::{Abi, DescriptorLayout, Error, Gpu, KernelArgument, PipelineState, Reflection};

pub(crate) type OwnAbi<'a, 'b> = Option<&'a mut (dyn ShaderAbi + 'b)>;

/// Where the code expects its resources.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub(crate) struct Binding {
    /// `None` for a driver's own.
    pub abi: Option<Abi>,
    pub layout: DescriptorLayout,
    pub kernel_arguments: Option<Vec<KernelArgument>>,
}

/// Does `work` with the driver's own model if it has one, or else with the `built_in` one.
pub(crate) fn with<T>(
    own: OwnAbi<'_, '_>,
    built_in: Abi,
    gpu: Gpu,
    state: &PipelineState,
    reflection: &Reflection,
    work: impl FnOnce(&mut dyn ShaderAbi) -> Result<T, Error>,
) -> Result<(T, Binding), Error> {
    let pipeline = PipelineInfo::new(gpu, state, reflection);
    let abi = own.is_none().then_some(built_in);
    let layouts = abi.map(|abi| Layouts::new(abi, &pipeline)).transpose();
    let layouts = layouts.map_err(invalid)?.unwrap_or_default();
    let start = |abi: &mut dyn ShaderAbi| {
        abi.prepare(&pipeline).map_err(invalid)?;
        work(abi)
    };
    let result = match own {
        Some(own) => start(own),
        None => start(&mut *layouts.shader_abi()),
    }?;
    let kernel_arguments = layouts.kernel_arguments();
    Ok((result, Binding { abi, layout: layouts.descriptors, kernel_arguments }))
}

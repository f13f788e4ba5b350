//! The products of cooperative matrices that each GPU has.

use ash::vk::{self, ComponentTypeKHR as Component};
use wavec::Gpu;
use wavec_isa::Feature;

use super::PhysicalDevice;
use crate::ffi::{self, Result};

// These are newer than `ash`.
const BFLOAT16: Component = Component::from_raw(1_000_141_000);
const E4M3: Component = Component::from_raw(1_000_491_002);
const E5M2: Component = Component::from_raw(1_000_491_003);

/// The types of A, B and the sum, and whether the sum saturates.
fn products(gpu: Gpu) -> Vec<([Component; 3], bool)> {
    let pairs = |[x, y]: [Component; 2]| [[x, x], [x, y], [y, x], [y, y]];
    let mut all = Vec::new();
    if gpu.has(Feature::MatrixMultiply) {
        for factor in [Component::FLOAT16, BFLOAT16] {
            all.extend([factor, Component::FLOAT32].map(|sum| ([factor, factor, sum], false)));
        }
        let sums =
            [(Component::UINT32, false), (Component::SINT32, false), (Component::SINT32, true)];
        for [a, b] in pairs([Component::UINT8, Component::SINT8]) {
            all.extend(sums.map(|(sum, saturates)| ([a, b, sum], saturates)));
        }
    }
    if gpu.has(Feature::Float8Matrices) {
        all.extend(pairs([E4M3, E5M2]).map(|[a, b]| ([a, b, Component::FLOAT32], false)));
    }
    all
}

pub unsafe fn list(
    physical: &PhysicalDevice,
    count: &mut u32,
    array: *mut vk::CooperativeMatrixPropertiesKHR,
) -> Result {
    ffi::enumerate_with(&products(physical.gpu), count, array, |&([a, b, sum], saturates), out| {
        *out = vk::CooperativeMatrixPropertiesKHR {
            m_size: 16,
            n_size: 16,
            k_size: 16,
            a_type: a,
            b_type: b,
            c_type: sum,
            result_type: sum,
            saturating_accumulation: saturates.into(),
            scope: vk::ScopeKHR::SUBGROUP,
            ..*out
        };
    })
}

//! Where a part meets the others of its hardware shader, as [`crate::signature`] lays down.

use std::ops::Range;

use wavec_ir::Stage;

use crate::arguments::{Arguments, Launch};
use crate::hardware_stage::MERGED_SYSTEM_SGPRS;
use crate::signature::SHARED_USER_SGPRS;
use crate::{Linkage, Role, merges_with_previous};

const PROLOG_USER_SGPRS: u32 = 4;
const FIRST_HALF_USER_SGPRS: u32 = 16;

/// Where a function meets other parts of its hardware shader.
#[derive(Clone, Copy, Default)]
pub(crate) struct Seams {
    /// For a prolog, the SGPRs that its shader starts with.
    pub prolog_keeps: Option<u32>,
    pub has_prolog: bool,
    pub is_first_half: bool,
    pub is_second_half: bool,
    pub is_epilog: bool,
    pub is_ray_stage: bool,
}

impl Seams {
    pub fn of(role: Role, stage: Stage, linkage: &Linkage, arguments: &Arguments) -> Self {
        match (role, linkage.surroundings) {
            (Role::Prolog(key), _) => Self { prolog_keeps: Some(key.sgprs), ..Self::default() },
            (Role::Epilog(_), _) => Self { is_epilog: true, ..Self::default() },
            (Role::RayStage, _) => Self { is_ray_stage: true, ..Self::default() },
            (Role::Shader, Some(around)) => Self {
                has_prolog: around.has_prolog,
                is_first_half: around.receiver.is_some() && arguments.is_merged(),
                is_second_half: merges_with_previous(stage, arguments.gpu),
                ..Self::default()
            },
            _ => Self::default(),
        }
    }

    /// Gives the function its share of the user SGPRs.
    pub fn share_out(self, arguments: &mut Arguments) {
        arguments.shares_bases = self.has_prolog || self.prolog_keeps.is_some();
        let start = u32::from(self.has_prolog) * PROLOG_USER_SGPRS;
        arguments.window = match self {
            Self { prolog_keeps: Some(_), .. } => SHARED_USER_SGPRS..PROLOG_USER_SGPRS,
            Self { is_first_half: true, .. } => start..FIRST_HALF_USER_SGPRS,
            Self { is_second_half: true, .. } => FIRST_HALF_USER_SGPRS..u32::MAX,
            _ => start..u32::MAX,
        };
    }

    /// Those that later parts need.
    pub fn kept_sgprs(self, launch: &Launch) -> [Range<u32>; 2] {
        if self.is_ray_stage {
            // The empty range makes the SGPRs before it count as arguments.
            let end = wavec_rays::pipeline::sgpr::COUNT as u32;
            return [0..launch.sgprs, end..end];
        }
        if !self.is_first_half {
            return [0..self.prolog_keeps.unwrap_or(0), 0..0];
        }
        let second_half = MERGED_SYSTEM_SGPRS + FIRST_HALF_USER_SGPRS..MERGED_SYSTEM_SGPRS + 32;
        [0..MERGED_SYSTEM_SGPRS, second_half]
    }
}

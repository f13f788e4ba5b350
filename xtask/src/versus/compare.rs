//! Compares what two runs wrote, and counts how much that is.

use std::collections::HashSet;

use super::element::{Element, Form, Value};
use super::run::Run;

/// Results with so many different values are as telling as any.
pub const ENOUGH_VARIETY: usize = 16;

/// A range of the device's memory that a run may write.
#[derive(Clone)]
pub struct Output {
    pub name: String,
    pub address: u64,
    pub size: usize,
    pub form: Form,
    pub role: Role,
}

/// How much it says of the shaders that an output agrees. A difference counts in any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Result,
    /// It stands for the results only where there are none, as positions before a pixel shader.
    Intermediate,
    /// Mostly the work of the fixed function.
    Incidental,
}

/// An output's number, and an element of it.
pub type Place = (usize, Element);

#[derive(Clone, Copy, Debug)]
pub struct Difference {
    pub place: Place,
    pub found: Value,
    pub expected: Value,
}

impl Difference {
    pub fn describe(&self, reference: &Run) -> String {
        let Self { place: (output, Element { offset, channel }), found, expected } = *self;
        let Output { name, form, .. } = &reference.outputs[output];
        let channel = match form {
            Form::Texels(_) => format!(", channel {channel}"),
            Form::Scalars(_) => String::new(),
        };
        format!("{name} at byte {offset:#x}{channel}: {found}, not {expected}")
    }
}

/// The elements of `run` that are beyond the tolerance of those of `reference`.
pub fn differences(run: &Run, reference: &Run) -> Vec<Difference> {
    let mut all = Vec::new();
    for output in 0..run.outputs.len().max(reference.outputs.len()) {
        let form = &reference.outputs.get(output).unwrap_or_else(|| &run.outputs[output]).form;
        let pair = [run.bytes(output), reference.bytes(output)];
        form.for_each_unequal(pair, |element, [found, expected]| {
            if !found.agrees(expected) {
                all.push(Difference { place: (output, element), found, expected });
            }
        });
    }
    all
}

/// How much a run leaves to compare.
#[derive(Clone, Copy, Debug, Default)]
pub struct Evidence {
    /// The elements that the run changed, and those that are masked.
    pub written: usize,
    /// Those of them that are neither masked, nor NaN, nor within the tolerance of zero.
    pub compared: usize,
    /// The different values among those, up to [`ENOUGH_VARIETY`].
    pub variety: usize,
}

impl Evidence {
    pub fn of(run: &Run, masked: &HashSet<Place>) -> Self {
        let results = Self::in_role(run, masked, Role::Result);
        match results.written {
            0 => Self { variety: 0, ..Self::in_role(run, masked, Role::Intermediate) },
            _ => results,
        }
    }

    fn in_role(run: &Run, masked: &HashSet<Place>, role: Role) -> Self {
        let has_role = |output: usize| run.outputs.get(output).is_some_and(|it| it.role == role);
        let mut written = masked.iter().filter(|(output, _)| has_role(*output)).count();
        let (mut compared, mut values) = (0, Vec::new());
        for output in (0..run.outputs.len()).filter(|&output| has_role(output)) {
            run.for_each_written(output, |element, value| {
                if masked.contains(&(output, element)) {
                    return;
                }
                written += 1;
                if value.is_telling() {
                    compared += 1;
                    if values.len() < ENOUGH_VARIETY && !values.contains(&value) {
                        values.push(value);
                    }
                }
            });
        }
        Self { written, compared, variety: values.len() }
    }

    pub fn share(self) -> f64 {
        self.compared as f64 / self.written.max(1) as f64
    }

    pub fn is_enough(self) -> bool {
        self.share() >= 0.5
    }
}

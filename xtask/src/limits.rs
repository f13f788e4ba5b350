//! Gives the compiler hostile shaders, each under a cap of 1 GB and on a stack of 1 MiB.

use anyhow::Result;

use crate::shapes::HOSTILE;

/// Checks that each hostile shader is compiled, or refused within a second
#[derive(clap::Args)]
pub struct Args {
    /// Take only the shapes whose names contain this
    #[arg(default_value = "")]
    filter: String,
}

const MOST_SECONDS_TO_REFUSE: f64 = 1.0;

pub fn run(args: Args) -> Result<bool> {
    let mut held = true;
    for shape in HOSTILE.iter().filter(|shape| shape.name.contains(&args.filter)) {
        let (is_right, outcome) = match shape.measure(shape.size) {
            Ok(cost) => {
                let is_quick = cost.error.is_none() || cost.seconds < MOST_SECONDS_TO_REFUSE;
                let answer = cost.error.as_deref().unwrap_or("compiled");
                (
                    is_quick && shape.expects(cost.error.as_deref()),
                    format!("{:6.2} s {:4} MB  {answer}", cost.seconds, cost.bytes / 1_000_000),
                )
            }
            Err(error) => (false, format!("{error:#}")),
        };
        let mark = if is_right { "ok  " } else { "FAIL" };
        println!("{mark} {:36} {:10} {outcome}", shape.name, shape.size);
        held &= is_right;
    }
    Ok(held)
}

//! The differences from RADV that are meant. `reasons.txt` lists them, and explains its format.

use std::cell::Cell;
use std::fs;

use anyhow::{Context, Result, bail, ensure};

use super::compare::Difference;

const REASONS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/registers/reasons.txt");
const GUIDE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/drivers.md");
const GUIDE_HEADING: &str = "### Registers left to the driver";

enum Extent {
    /// These bits may differ, and ours have this value if one is given.
    Bits {
        mask: u32,
        ours: Option<u32>,
    },
    /// RADV does not write the register, and we write this value if one is given.
    OnlyOurs(Option<u32>),
    OnlyRadv,
}

struct Reason {
    line: String,
    registers: String,
    extent: Extent,
    conditions: Vec<String>,
    is_used: Cell<bool>,
}

pub struct Reasons {
    listed: Vec<Reason>,
    /// The registers that the guide leaves to the driver.
    drivers: Vec<String>,
}

/// A `*` stands for any text.
fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    }
}

impl Reason {
    fn parse(line: &str) -> Result<Self> {
        let number = |text: &str| u32::from_str_radix(text.trim_start_matches("0x"), 16);
        let [registers, extent, conditions @ ..] = &Vec::from_iter(line.split_whitespace())[..]
        else {
            bail!("it needs a register and its bits");
        };
        let (extent, ours) = match extent.split_once('=') {
            Some((extent, ours)) => (extent, Some(number(ours)?)),
            None => (*extent, None),
        };
        let extent = match extent {
            "ours" => Extent::OnlyOurs(ours),
            "radv" => Extent::OnlyRadv,
            mask => Extent::Bits { mask: number(mask)?, ours },
        };
        let conditions = conditions.iter().map(|&word| word.into()).collect();
        Ok(Self {
            line: line.into(),
            registers: (*registers).into(),
            extent,
            conditions,
            is_used: Cell::new(false),
        })
    }

    /// The bits of `difference` that this explains.
    fn explained(&self, difference: &Difference, holds: &dyn Fn(&str) -> bool) -> u32 {
        let is_met =
            |word: &str| word.strip_prefix('!').map_or_else(|| holds(word), |word| !holds(word));
        if !self.registers.split('|').any(|pattern| matches(pattern, &difference.register))
            || !self.conditions.iter().all(|condition| condition.split('|').any(is_met))
        {
            return 0;
        }
        match (&self.extent, difference.ours, difference.radv) {
            (&Extent::Bits { mask, ours }, Some(word), Some(radv))
                if ours.is_none_or(|it| it == word & mask) =>
            {
                mask & (word ^ radv)
            }
            (Extent::OnlyOurs(ours), Some(word), None) if ours.is_none_or(|it| it == word) => {
                u32::MAX
            }
            (Extent::OnlyRadv, None, _) => u32::MAX,
            _ => 0,
        }
    }
}

impl Reasons {
    pub fn load() -> Result<Self> {
        Self::parse(&fs::read_to_string(REASONS)?, &fs::read_to_string(GUIDE)?)
    }

    fn parse(reasons: &str, guide: &str) -> Result<Self> {
        let (mut listed, mut has_reason) = (Vec::new(), false);
        for line in reasons.lines() {
            if line.is_empty() || line.starts_with('#') {
                has_reason = !line.is_empty();
                continue;
            }
            ensure!(has_reason, "`{line}` has no reason above it");
            listed.push(Reason::parse(line).with_context(|| format!("in `{line}`"))?);
        }
        let section = guide.lines().skip_while(|line| *line != GUIDE_HEADING).skip(1);
        let rows = section.take_while(|line| !line.starts_with('#'));
        let cells = rows.filter_map(|row| row.strip_prefix('|')?.split('|').next());
        let drivers = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(String::from);
        Ok(Self { listed, drivers: drivers.collect() })
    }

    /// The bits of `difference` that have no reason. `holds` says whether a word describes the draw.
    pub fn unexplained(&self, difference: &Difference, holds: &dyn Fn(&str) -> bool) -> u32 {
        let is_drivers = || self.drivers.iter().any(|name| matches(name, &difference.register));
        let mut bits = match (difference.ours, difference.radv) {
            (Some(ours), Some(radv)) => ours ^ radv,
            (None, _) if is_drivers() => 0,
            _ => u32::MAX,
        };
        for reason in &self.listed {
            let explained = reason.explained(difference, holds) & bits;
            reason.is_used.set(reason.is_used.get() || explained != 0);
            bits &= !explained;
        }
        bits
    }

    /// The lines that have explained nothing so far.
    pub fn unused(&self) -> impl Iterator<Item = &str> {
        self.listed.iter().filter(|reason| !reason.is_used.get()).map(|reason| &*reason.line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_covers_only_its_register_bits_value_and_conditions() {
        let guide = format!("| `EARLIER` |\n{GUIDE_HEADING}\n| `LEFT_*` | unlike `OTHER` |");
        let reasons =
            Reasons::parse("# Why.\nA_* 0xf0=0x10 ngg !geom|mesh\nB ours\n", &guide).unwrap();
        let left = |register: &str, ours, radv, words: &[&str]| {
            let difference = Difference { register: register.into(), ours, radv };
            reasons.unexplained(&difference, &|word| words.contains(&word))
        };
        assert_eq!(left("A_0", Some(0x11), Some(0x20), &["ngg"]), 1);
        assert_eq!(left("A_0", Some(0x30), Some(0x20), &["ngg"]), 0x10);
        assert_eq!(left("A_0", Some(0x10), Some(0x20), &["ngg", "geom"]), 0x30);
        assert_eq!(left("A_0", Some(0x10), None, &["ngg"]), u32::MAX);
        assert_eq!(left("LEFT_1", None, Some(1), &[]), 0);
        assert_eq!(left("LEFT_1", Some(0), Some(1), &[]), 1);
        for register in ["EARLIER", "OTHER", "B"] {
            assert_eq!(left(register, None, Some(1), &[]), u32::MAX);
        }
        assert_eq!(Vec::from_iter(reasons.unused()), ["B ours"]);
        assert!(Reasons::parse("# Why.\n\nB ours", "").is_err());
    }
}

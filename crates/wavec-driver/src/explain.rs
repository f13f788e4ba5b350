//! Source lines for the simulator's faults and traces, which know only addresses.

use wavec::{Shader, SourceMap};

use crate::Driver;

/// The simulator gives addresses without their sign extension.
pub(crate) fn unextended(address: u64) -> u64 {
    address & ((1 << 48) - 1)
}

pub(crate) struct LoadedShader {
    address: u64,
    name: String,
    lanes: usize,
    source_map: SourceMap,
}

impl LoadedShader {
    /// `FILE:LINE`, and the line's text if it is known.
    fn quote(&self, offset: u32) -> Option<String> {
        let at = self.source_map.line_at(offset)?;
        let file = &self.source_map.files[at.file];
        let text = file.text.as_ref().and_then(|text| text.lines().nth(at.line as usize - 1));
        let text = text.map(|text| format!(": {}", text.trim().replace('\t', " ")));
        Some(format!("{}:{}{}", file.name.replace('\n', " "), at.line, text.unwrap_or_default()))
    }
}

impl Driver {
    pub(crate) fn remember(&mut self, address: u64, shader: &Shader) {
        if self.options.source_lines {
            self.loaded.push(LoadedShader {
                address: unextended(address),
                name: shader.name(),
                lanes: shader.statistics.wave_size as usize,
                source_map: shader.source_map.clone(),
            });
        }
    }

    pub(crate) fn forget(&mut self, address: u64) {
        self.loaded.retain(|shader| shader.address != unextended(address));
    }

    fn loaded_at(&self, address: u64) -> Option<&LoadedShader> {
        self.loaded.iter().rfind(|shader| shader.address == address)
    }

    /// The message of a stopped run, with the source line of the instruction that faulted.
    pub fn explain(&self, message: String) -> String {
        let fault = self.device.faulted_instruction();
        match fault.and_then(|(address, offset)| self.loaded_at(address)?.quote(offset)) {
            Some(line) => format!("{message}, in {line}"),
            None => message,
        }
    }

    /// The trace that the device's options ask for, with a heading and source lines as comments.
    pub fn trace(&self) -> String {
        let Some(filter) = self.device.options.trace else { return String::new() };
        let (wave, lane, waves) = (filter.wave, filter.lane, self.device.counters().waves);
        let Some(address) = self.device.traced_shader() else {
            return format!("; there is no wave {wave}: the run launched {waves}\n");
        };
        let Some(shader) = self.loaded_at(address) else { return self.device.trace().into() };
        if lane >= shader.lanes {
            return format!("; there is no lane {lane}: wave {wave} has {}\n", shader.lanes);
        }
        let mut text = format!("; wave {wave} of {waves}, lane {lane}: {}\n", shader.name);
        let mut in_force = None;
        for line in self.device.trace().lines() {
            let offset = line.split_whitespace().next().unwrap_or_default();
            let offset = u32::from_str_radix(offset, 16).unwrap_or(0);
            let source = shader.source_map.line_at(offset);
            if std::mem::replace(&mut in_force, source) != source {
                text.extend(shader.quote(offset).map(|quote| format!("; {quote}\n")));
            }
            text.extend([line.trim_end_matches([' ', ';']), "\n"]);
        }
        text
    }
}

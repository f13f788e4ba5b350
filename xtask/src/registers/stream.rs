//! Reads the register writes out of the command streams that `RADV_DEBUG=dumpibs` prints.

use std::collections::BTreeMap;

/// What the registers hold when a job's draw or dispatch starts, by byte offset.
pub type Stream = BTreeMap<u32, Write>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    /// Mesa's name for the register on this chip.
    pub name: String,
    pub value: u32,
    /// It is written once for the queue, not for the pipeline.
    pub is_preamble: bool,
}

struct Packet<'a> {
    name: &'a str,
    /// Each dword after the header, and the register that Mesa names beside it.
    words: Vec<(u32, &'a str)>,
}

impl Packet<'_> {
    /// The byte offset of each register that is written, and the index of its value.
    fn writes(&self) -> Vec<(u32, usize)> {
        let Some((space, form)) =
            self.name.strip_prefix("SET_").and_then(|it| it.split_once("_REG"))
        else {
            return Vec::new();
        };
        let base = match space {
            "CONFIG" => 0x8000,
            "SH" => 0xb000,
            "CONTEXT" => 0x28000,
            _ => 0x30000,
        };
        let offset = |at: usize, shift: u32| base + 4 * (self.words[at].0 >> shift & 0xffff);
        let count = self.words.len();
        match form {
            "_PAIRS" => (0..count).step_by(2).map(|at| (offset(at, 0), at + 1)).collect(),
            "_PAIRS_PACKED" | "_PAIRS_PACKED_N" => (1..count)
                .step_by(3)
                .flat_map(|at| [(offset(at, 0), at + 1), (offset(at, 16), at + 2)])
                .collect(),
            _ => (1..count).map(|at| (offset(0, 0) + 4 * (at as u32 - 1), at)).collect(),
        }
    }
}

/// One stream for each job that came to its end.
pub fn parse(dump: &str) -> Vec<Stream> {
    let (mut streams, mut stream) = (Vec::new(), Stream::new());
    let (mut packet, mut is_preamble) = (None::<Packet>, false);
    for line in dump.lines().filter(|line| !line.starts_with(' ')) {
        let word = line.get(..8).and_then(|digits| u32::from_str_radix(digits, 16).ok());
        let rest = line.get(9..).unwrap_or("");
        let is_header = rest.starts_with(|first: char| first.is_ascii_uppercase());
        if let (Some(word), Some(packet), false) = (word, &mut packet, is_header) {
            packet.words.push((word, rest.split_whitespace().next().unwrap_or("")));
            continue;
        }
        for packet in packet.take().iter() {
            for (offset, at) in packet.writes() {
                let (value, name) = packet.words[at];
                stream.insert(offset, Write { name: name.into(), value, is_preamble });
            }
        }
        if word.is_some() {
            let name = rest.split(['(', ':']).next().unwrap_or("");
            packet = Some(Packet { name, words: Vec::new() });
        } else if line.contains("IB begin") {
            is_preamble = !line.contains("Main");
        } else if line == "end of job" {
            streams.push(std::mem::take(&mut stream));
        }
    }
    streams
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_packet_is_read() {
        let dump = "--- Preamble IB begin - GFX ---
c0027900 SET_UCONFIG_REG:
00000259 
00000001         A <- 1
                   FIELD = 1
00000002         B <- 2
--- Main IB begin - GFX ---
c0019b00 SET_SH_REG_INDEX:
30000087         INDEX <- 3
00000003         C <- 3
c001ba04 SET_SH_REG_PAIRS(reset_filter_cam):
00000006 
00000004         D <- 4
c003b904 SET_CONTEXT_REG_PAIRS_PACKED(reset_filter_cam):
00000002         REG_COUNT <- 2
0090000c 
00000005         E <- 5
00000006         F <- 6
c0002f00 NUM_INSTANCES:
00000001         VGT_NUM_INSTANCES <- 1
end of job";
        let [stream] = &parse(dump)[..] else { panic!("not one job") };
        let writes = stream.iter().map(|(at, it)| (*at, &*it.name, it.value, it.is_preamble));
        let expected = [
            (0xb018, "D", 4, false),
            (0xb21c, "C", 3, false),
            (0x28030, "E", 5, false),
            (0x28240, "F", 6, false),
            (0x30964, "A", 1, true),
            (0x30968, "B", 2, true),
        ];
        assert_eq!(Vec::from_iter(writes), expected);
    }
}

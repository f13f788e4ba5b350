//! The formats of `debugPrintfEXT`: C's, with `%v4f` for a vector and `%ul` for 64 bits.

use fish_printf::{Arg, printf_c_locale};
use wavec::probes::{IS_FIRST, IS_FLOAT, Message};

/// A width or a precision has at most so many digits.
const MAX_DIGITS: usize = 3;

/// One number of an argument.
#[derive(Clone, Copy)]
pub(super) struct Component {
    bits: u64,
    width: u8,
    is_float: bool,
    is_first: bool,
}

impl From<Message> for Component {
    fn from(Message { detail, operands: [low, high], .. }: Message) -> Self {
        let width = (detail as u8).clamp(1, 64);
        let bits = (u64::from(high) << 32 | u64::from(low)) & u64::MAX >> (64 - width);
        Self { bits, width, is_float: detail & IS_FLOAT != 0, is_first: detail & IS_FIRST != 0 }
    }
}

impl Component {
    /// As in C, the conversion says what the bits mean.
    fn converted(self, conversion: char) -> Arg<'static> {
        let unused = 64 - self.width;
        let signed = (self.bits << unused) as i64 >> unused;
        match conversion {
            'd' | 'i' => Arg::SInt(signed, 64),
            'o' | 'u' | 'x' | 'X' => Arg::UInt(self.bits),
            _ if !self.is_float => Arg::Float(signed as f64),
            _ if self.width == 64 => Arg::Float(f64::from_bits(self.bits)),
            _ => Arg::Float(f32::from_bits(self.bits as u32).into()),
        }
    }
}

/// What follows a `%`: the flags, width and precision; the conversion; and the text after it.
fn specifier(text: &str) -> Option<(&str, char, &str)> {
    let (layout, rest) = text.split_at(text.find(|c: char| !"-+ #.0123456789".contains(c))?);
    let rest =
        rest.strip_prefix('v').and_then(|it| it.strip_prefix(['2', '3', '4'])).unwrap_or(rest);
    let mut rest = rest.trim_start_matches(['l', 'h']).chars();
    let conversion = rest.next().filter(|&c| "diouxXaAeEfFgGp".contains(c))?;
    let is_short =
        layout.split(|c: char| !c.is_ascii_digit()).all(|digits| digits.len() <= MAX_DIGITS);
    is_short.then_some((layout, conversion, rest.as_str()))
}

/// A specifier that is malformed, or has no argument, stays as it is.
pub(super) fn format(mut format: &str, components: &[Component]) -> String {
    let (mut text, mut arguments) = (String::new(), components.chunk_by(|_, next| !next.is_first));
    while let Some((before, after)) = format.split_once('%') {
        text += before;
        let Some(((layout, conversion, rest), argument)) =
            specifier(after).and_then(|it| Some((it, arguments.next()?)))
        else {
            text.push('%');
            format = after.strip_prefix('%').unwrap_or(after);
            continue;
        };
        let is_long = conversion == 'u' && argument[0].width == 64;
        format = rest.strip_prefix('l').filter(|_| is_long).unwrap_or(rest);
        let (prefix, conversion) = if conversion == 'p' { ("0x", 'x') } else { ("", conversion) };
        for (index, component) in argument.iter().enumerate() {
            text += if index == 0 { "" } else { ", " };
            let specifier = format!("{prefix}%{layout}{conversion}");
            if printf_c_locale(&mut text, &*specifier, &mut [component.converted(conversion)])
                .is_err()
            {
                text += &specifier;
            }
        }
    }
    text + format
}

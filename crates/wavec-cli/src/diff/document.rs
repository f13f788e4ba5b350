//! Headings, tables and lists, as plain text or as Markdown.

use crate::output::one_line;

pub struct Document {
    pub text: String,
    is_markdown: bool,
}

impl Document {
    pub fn new(is_markdown: bool) -> Self {
        Self { text: String::new(), is_markdown }
    }

    /// A user's text, which must not become markup.
    pub fn literal(&self, text: &str) -> String {
        let escaped = |c: char| match c {
            '<' => "&lt;".into(),
            '>' => "&gt;".into(),
            '&' => "&amp;".into(),
            _ if "\\`*_[]|~$#@!".contains(c) => format!("\\{c}"),
            _ => c.to_string(),
        };
        let text = one_line(text);
        if self.is_markdown { text.chars().map(escaped).collect() } else { text }
    }

    pub fn heading(&mut self, title: &str) {
        let gap = if self.text.is_empty() { "" } else { "\n" };
        self.text += &match self.is_markdown {
            true => format!("{gap}### {title}\n\n"),
            false => format!("{gap}{title}:\n"),
        };
    }

    pub fn item(&mut self, text: &str) {
        let mut text = self.literal(text.trim_start());
        // After the item's mark, `1.`, `-` or `+` would start another list.
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        if self.is_markdown && text[digits..].starts_with(['.', ')', '-', '+']) {
            text.insert(digits, '\\');
        }
        self.text += &format!("{} {text}\n", if self.is_markdown { "-" } else { " " });
    }

    /// The first `names` columns hold text, and the others numbers.
    pub fn table<const N: usize>(
        &mut self,
        header: [&str; N],
        names: usize,
        mut rows: Vec<[String; N]>,
    ) {
        rows.insert(0, header.map(String::from));
        if self.is_markdown {
            rows.insert(1, std::array::from_fn(|at| if at < names { "---" } else { "--:" }.into()));
        }
        let width = |at: usize| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0);
        let widths: [usize; N] = std::array::from_fn(width);
        for row in &rows {
            let cells: [String; N] = std::array::from_fn(|at| {
                let padding = " ".repeat(widths[at] - row[at].chars().count());
                if at < names { row[at].clone() + &padding } else { padding + &row[at] }
            });
            self.text += &match self.is_markdown {
                true => format!("| {} |\n", cells.join(" | ")),
                false => format!("  {}\n", cells.join("  ").trim_end()),
            };
        }
    }
}

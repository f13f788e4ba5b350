//! Both compilers' time against the size of the pipeline, as SVG with logarithmic axes.

use super::figures::{Contest, Line};

/// The plot's area: left, top, right, bottom.
const AREA: [f64; 4] = [70.0, 40.0, 740.0, 420.0];
const SIZES: [&str; 6] = ["1", "10", "100", "1,000", "10,000", "100,000"];
/// From 10 µs on.
const TIMES: [&str; 8] = ["10 µs", "0.1 ms", "1 ms", "10 ms", "0.1 s", "1 s", "10 s", "100 s"];
const SERIES: [(&str, &str); 2] = [("wavec", "#0072b2"), ("RADV with ACO", "#d55e00")];

pub fn svg(gpu: &str, contests: &[Contest<'_>]) -> String {
    let [left, top, right, bottom] = AREA;
    let x = |decades: f64| left + (right - left) * decades / (SIZES.len() - 1) as f64;
    let y = |decades: f64| bottom - (bottom - top) * decades / (TIMES.len() - 1) as f64;
    let text = |x: f64, y: f64, anchor: &str, color: &str, text: &str| {
        format!(
            r#"<text x="{x:.0}" y="{y:.0}" text-anchor="{anchor}" fill="{color}">{text}</text>"#
        )
    };
    let mut lines = vec![
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 470" font-family="sans-serif" font-size="13">"#.to_owned(),
        r#"<rect width="780" height="470" fill="white"/>"#.to_owned(),
        text(left, top - 16.0, "start", "black", &format!("Compile time of {} pipelines on {gpu}", contests.len())),
        text((left + right) / 2.0, bottom + 40.0, "middle", "black", "Instructions in RADV's code"),
    ];
    for (label, decade) in SIZES.iter().zip(0..) {
        let x = x(decade.into());
        lines.push(format!(r##"<path d="M{x:.0} {top}V{bottom}" stroke="#ddd"/>"##));
        lines.push(text(x, bottom + 18.0, "middle", "#444", label));
    }
    for (label, decade) in TIMES.iter().zip(0..) {
        let y = y(decade.into());
        lines.push(format!(r##"<path d="M{left} {y:.0}H{right}" stroke="#ddd"/>"##));
        lines.push(text(left - 8.0, y + 4.0, "end", "#444", label));
    }
    for (side, (name, color)) in SERIES.into_iter().enumerate() {
        lines.push(text(
            left + 14.0,
            top + 42.0 - 20.0 * side as f64,
            "start",
            color,
            &format!("● {name}"),
        ));
        let dot = |contest: &Contest<'_>| {
            let size = contest.best(Line::instructions).log10();
            let time = [contest.ours.time(), contest.best(Line::time)][side].log10() - 1.0;
            format!("M{:.0} {:.0}h0", x(size), y(time))
        };
        let dots: String = contests.iter().map(dot).collect();
        lines.push(format!(r#"<path d="{dots}" stroke="{color}" stroke-width="4" stroke-linecap="round" opacity=".7"/>"#));
    }
    lines.join("\n") + "\n</svg>\n"
}

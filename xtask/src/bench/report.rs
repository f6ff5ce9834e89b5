//! The lines of the table of results.

use std::time::Duration;

use super::measure::Cost;

#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub ours: Cost,
    /// Those of `java`.
    pub defaults: Cost,
    pub serial: Cost,
}

impl Comparison {
    /// In the order of the columns.
    fn ratios(&self) -> [f64; 4] {
        let Comparison { ours, defaults, serial } = *self;
        [
            ours.seconds / defaults.seconds,
            ours.mebibytes / defaults.mebibytes,
            ours.seconds / serial.seconds,
            ours.mebibytes / serial.mebibytes,
        ]
    }
}

pub fn heading() -> String {
    let groups = format!("{:20}{:>20}{:>20}{:>20}", "", "cortado", "to the defaults", "to Serial");
    groups + "\n" + &line("benchmark", ["time", "memory"].repeat(3).into_iter().map(String::from))
}

pub fn row(name: &str, comparison: Comparison) -> String {
    let Cost { seconds, mebibytes } = comparison.ours;
    let own = [format!("{:.2?}", Duration::from_secs_f64(seconds)), format!("{mebibytes:.0} MiB")];
    line(name, own.into_iter().chain(comparison.ratios().map(ratio)))
}

pub fn failure(name: &str, error: &anyhow::Error) -> String {
    format!("{name:<20} FAILED: {error:#}")
}

pub fn mean(comparisons: &[Comparison]) -> String {
    let mean = |column: usize| {
        let sum: f64 = comparisons.iter().map(|each| each.ratios()[column].ln()).sum();
        ratio((sum / comparisons.len() as f64).exp())
    };
    line("geometric mean", [String::new(), String::new()].into_iter().chain((0..4).map(mean)))
}

fn ratio(value: f64) -> String {
    format!("{value:.2}x")
}

fn line(name: &str, cells: impl Iterator<Item = String>) -> String {
    format!("{name:<20}{}", cells.map(|cell| format!("{cell:>10}")).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_are_ours_over_theirs_and_their_mean_is_geometric() {
        let (defaults, serial) = (Cost { seconds: 2.0, mebibytes: 100.0 }, Cost { seconds: 1.0, mebibytes: 50.0 });
        let slow = Comparison { ours: Cost { seconds: 16.0, mebibytes: 25.0 }, defaults, serial };
        let fast = Comparison { ours: Cost { seconds: 1.0, mebibytes: 100.0 }, defaults, serial };
        let words = |line: String| line.split_whitespace().collect::<Vec<_>>().join(" ");
        assert_eq!(words(row("Slow", slow)), "Slow 16.00s 25 MiB 8.00x 0.25x 16.00x 0.50x");
        assert_eq!(words(mean(&[slow, fast])), "geometric mean 2.00x 0.50x 4.00x 1.00x");
    }
}

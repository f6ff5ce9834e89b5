//! The lines of the table of results.

use super::measure::Cost;

#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub ours: Cost,
    pub theirs: Cost,
}

impl Comparison {
    fn time_ratio(&self) -> f64 {
        self.ours.seconds / self.theirs.seconds
    }

    fn memory_ratio(&self) -> f64 {
        self.ours.mebibytes / self.theirs.mebibytes
    }
}

pub fn heading() -> String {
    line("benchmark", ["cortado", "java", "time", "cortado", "java", "memory"].map(String::from))
}

pub fn row(name: &str, comparison: Comparison) -> String {
    let Comparison { ours, theirs } = comparison;
    let [our_time, their_time] = [ours, theirs].map(|cost| format!("{:.3} s", cost.seconds));
    let [our_memory, their_memory] = [ours, theirs].map(|cost| format!("{:.0} MiB", cost.mebibytes));
    let (time, memory) = (ratio(comparison.time_ratio()), ratio(comparison.memory_ratio()));
    line(name, [our_time, their_time, time, our_memory, their_memory, memory])
}

pub fn failure(name: &str, error: &anyhow::Error) -> String {
    format!("{name:<16} FAILED: {error:#}")
}

pub fn mean(comparisons: &[Comparison]) -> String {
    let mean = |figure: fn(&Comparison) -> f64| {
        ratio((comparisons.iter().map(|each| figure(each).ln()).sum::<f64>() / comparisons.len() as f64).exp())
    };
    let mut cells = [const { String::new() }; _];
    (cells[2], cells[5]) = (mean(Comparison::time_ratio), mean(Comparison::memory_ratio));
    line("geometric mean", cells)
}

fn ratio(value: f64) -> String {
    format!("{value:.2}x")
}

fn line(name: &str, cells: [String; 6]) -> String {
    format!("{name:<16}{}", cells.map(|cell| format!("{cell:>10}")).concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_are_ours_over_theirs_and_their_mean_is_geometric() {
        let theirs = Cost { seconds: 2.0, mebibytes: 100.0 };
        let slow = Comparison { ours: Cost { seconds: 16.0, mebibytes: 25.0 }, theirs };
        let fast = Comparison { ours: Cost { seconds: 1.0, mebibytes: 100.0 }, theirs };
        let words = |line: String| line.split_whitespace().collect::<Vec<_>>().join(" ");
        assert_eq!(words(row("Slow", slow)), "Slow 16.000 s 2.000 s 8.00x 25 MiB 100 MiB 0.25x");
        assert_eq!(words(mean(&[slow, fast])), "geometric mean 2.00x 0.50x");
    }
}

//! What one run of a program costs: wall time and peak resident memory.

use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    pub seconds: f64,
    pub mebibytes: f64,
}

impl Cost {
    /// The median of each figure by itself. `costs` is not empty.
    pub fn median(costs: &[Cost]) -> Cost {
        let median = |figure: fn(&Cost) -> f64| {
            let mut values: Vec<f64> = costs.iter().map(figure).collect();
            values.sort_by(f64::total_cmp);
            values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
        };
        Cost { seconds: median(|cost| cost.seconds), mebibytes: median(|cost| cost.mebibytes) }
    }
}

/// Runs `command`, which must succeed, and returns its standard output and its cost.
pub fn measure(command: &mut Command) -> Result<(Vec<u8>, Cost)> {
    let started = Instant::now();
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().context("cannot start")?;
    let mut output = Vec::new();
    child.stdout.take().expect("it is piped").read_to_end(&mut output)?;
    let (status, peak_kibibytes) = wait(child)?;
    let seconds = started.elapsed().as_secs_f64();
    ensure!(status.success(), "{status}");
    Ok((output, Cost { seconds, mebibytes: peak_kibibytes as f64 / 1024.0 }))
}

/// Like [`Child::wait`], which does not tell the peak resident size.
fn wait(child: Child) -> io::Result<(ExitStatus, i64)> {
    let mut status = 0;
    // SAFETY: `rusage` is all integers, and the kernel writes only to the two locals.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        if libc::wait4(child.id().cast_signed(), &mut status, 0, &mut usage) < 0 {
            return Err(io::Error::last_os_error());
        }
        Ok((ExitStatus::from_raw(status), usage.ru_maxrss))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_figure_has_its_own_median() {
        let costs = [(9.0, 2.0), (1.0, 3.0), (2.0, 1.0), (4.0, 8.0)];
        let costs = costs.map(|(seconds, mebibytes)| Cost { seconds, mebibytes });
        assert_eq!(Cost::median(&costs[..3]), Cost { seconds: 2.0, mebibytes: 2.0 });
        assert_eq!(Cost::median(&costs), Cost { seconds: 3.0, mebibytes: 2.5 });
    }

    #[test]
    fn peak_memory_is_the_childs() {
        let mut copy = Command::new("dd");
        let (_, cost) =
            measure(copy.args(["if=/dev/zero", "of=/dev/null", "bs=64M", "count=1", "status=none"])).unwrap();
        assert!((64.0..96.0).contains(&cost.mebibytes), "{cost:?}");
    }
}

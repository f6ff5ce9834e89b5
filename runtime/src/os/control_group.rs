//! The memory and the processor time that the process's control group allows it, under cgroup v1 or v2.
//!
//! The lowest limit of the group and of those around it counts. See cgroups(7) and proc_pid_mountinfo(5) for the formats.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

static GROUPS: LazyLock<Groups> = LazyLock::new(|| {
    let read = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    Groups::find(&read("/proc/self/cgroup"), &read("/proc/self/mountinfo"))
});

/// In bytes.
pub fn memory_limit() -> Option<usize> {
    GROUPS.memory_limit()
}

/// In processors, rounded up: a quota of 1.5 can keep two busy for most of the time.
pub fn processor_limit() -> Option<usize> {
    GROUPS.processor_limit()
}

/// The folders of the process's groups and of those around them, as far as they are mounted.
#[derive(Default)]
struct Groups {
    /// Version 2 has one hierarchy for all controllers.
    unified: Vec<PathBuf>,
    memory: Vec<PathBuf>,
    processors: Vec<PathBuf>,
}

impl Groups {
    fn find(memberships: &str, mounts: &str) -> Groups {
        let mut groups = Groups::default();
        for mount in mounts.lines() {
            let Some((place, file_system)) = mount.split_once(" - ") else { continue };
            match file_system.split(' ').collect::<Vec<_>>()[..] {
                ["cgroup2", ..] => groups.unified.extend(folders(memberships, "", place)),
                ["cgroup", _, options] => {
                    if lists(options, "memory") {
                        groups.memory.extend(folders(memberships, "memory", place));
                    }
                    if lists(options, "cpu") {
                        groups.processors.extend(folders(memberships, "cpu", place));
                    }
                }
                _ => {}
            }
        }
        groups
    }

    fn memory_limit(&self) -> Option<usize> {
        let unified = self.unified.iter().filter_map(|folder| number(folder, "memory.max"));
        let own = self.memory.iter().filter_map(|folder| number(folder, "memory.limit_in_bytes"));
        // This is all that a container sees of the limit of a group around its own.
        let inherited = self.memory.first().and_then(|folder| {
            let statistics = fs::read_to_string(folder.join("memory.stat")).ok()?;
            statistics.lines().find_map(|line| line.strip_prefix("hierarchical_memory_limit ")?.parse().ok())
        });
        unified.chain(own).chain(inherited).min()
    }

    fn processor_limit(&self) -> Option<usize> {
        let unified = self.unified.iter().filter_map(|folder| {
            let text = fs::read_to_string(folder.join("cpu.max")).ok()?;
            let (quota, period) = text.trim().split_once(' ')?;
            Some((quota.parse().ok()?, period.parse().ok()?))
        });
        let own = self
            .processors
            .iter()
            .filter_map(|folder| Some((number(folder, "cpu.cfs_quota_us")?, number(folder, "cpu.cfs_period_us")?)));
        unified.chain(own).map(|(quota, period): (usize, usize)| quota.div_ceil(period.max(1)).max(1)).min()
    }
}

fn lists(names: &str, wanted: &str) -> bool {
    names.split(',').any(|name| name == wanted)
}

/// The folder of the process's group for `controller` under the mount at `place`, and those above it.
fn folders(memberships: &str, controller: &str, place: &str) -> Vec<PathBuf> {
    let mut groups = memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    let group = groups.find(|(controllers, _)| lists(controllers, controller));
    let mut fields = place.split(' ').skip(3).map(|field| field.replace("\\040", " ").replace("\\134", "\\"));
    let (Some((_, group)), Some(root), Some(mount_point)) = (group, fields.next(), fields.next()) else {
        return Vec::new();
    };
    // A container may see only its own group, mounted as the top.
    let below_mount = Path::new(group).strip_prefix(root).unwrap_or(Path::new(""));
    below_mount.ancestors().map(|folder| Path::new(&mount_point).join(folder)).collect()
}

/// "max" and -1, which mean that there is no limit, are none.
fn number(folder: &Path, file: &str) -> Option<usize> {
    fs::read_to_string(folder.join(file)).ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The limits of a process with these `memberships`, under one mount that holds `files`.
    fn limits(memberships: &str, root: &str, kind: &str, files: &[(&str, &str)]) -> (Option<usize>, Option<usize>) {
        let top = tempfile::Builder::new().prefix("control groups").tempdir().unwrap();
        fs::create_dir_all(top.path().join("pod/app")).unwrap();
        for (file, text) in files {
            fs::write(top.path().join(file), text).unwrap();
        }
        let mount_point = top.path().to_str().unwrap().replace(' ', "\\040");
        let groups = Groups::find(memberships, &format!("40 36 0:36 {root} {mount_point} rw shared:9 - {kind}"));
        (groups.memory_limit(), groups.processor_limit())
    }

    #[test]
    fn in_version_2_the_lowest_limit_on_the_way_to_the_group_counts() {
        let files = [
            ("pod/memory.max", "4096\n"),
            ("pod/app/memory.max", "max\n"),
            ("pod/cpu.max", "150000 100000\n"),
            ("pod/app/cpu.max", "max 100000\n"),
        ];
        assert_eq!(limits("0::/pod/app\n", "/", "cgroup2 cgroup2 rw", &files), (Some(4096), Some(2)));
        assert_eq!(limits("0::/other\n", "/", "cgroup2 cgroup2 rw", &files), (None, None));
        assert_eq!(limits("0::/\n", "/", "cgroup2 cgroup2 rw", &[("cpu.max", "1000 100000\n")]), (None, Some(1)));
    }

    #[test]
    fn in_version_1_each_controller_has_its_own_mount() {
        let memberships = "6:cpuset:/\n5:cpu,cpuacct:/docker/1f\n4:memory:/docker/1f\n0::/\n";
        let under = |kind, files: &[_]| limits(memberships, "/docker/1f", kind, files);
        let own = ("memory.limit_in_bytes", "8192\n");
        assert_eq!(under("cgroup cgroup rw,memory", &[own]), (Some(8192), None));
        assert_eq!(under("cgroup cgroup rw,cpuset", &[own]), (None, None));
        let inherited = [
            ("memory.limit_in_bytes", "9223372036854771712\n"),
            ("memory.stat", "cache 0\nhierarchical_memory_limit 4096\nhierarchical_memsw_limit 16\n"),
        ];
        assert_eq!(under("cgroup cgroup rw,memory", &inherited), (Some(4096), None));
        for (quota, processors) in [("150000\n", Some(2)), ("300000\n", Some(3)), ("-1\n", None)] {
            let files = [("cpu.cfs_quota_us", quota), ("cpu.cfs_period_us", "100000\n")];
            assert_eq!(under("cgroup cgroup rw,cpu,cpuacct", &files), (None, processors));
        }
    }
}

//! The memory that the process's control group allows it, under cgroup v1 or v2.

use std::fs;
use std::path::Path;

pub fn memory_limit() -> Option<usize> {
    let read = |path| fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    find_limit(&read("/proc/self/cgroup")?, &read("/proc/self/mountinfo")?)
}

/// The lowest limit of the group and of those around it. See cgroups(7) and proc_pid_mountinfo(5) for the formats.
fn find_limit(groups: &str, mounts: &str) -> Option<usize> {
    let has_memory = |controllers: &str| controllers.split(',').any(|name| name == "memory");
    let group_where = |matches: &dyn Fn(&str) -> bool| {
        groups.lines().filter_map(|line| line.split_once(':')?.1.split_once(':')).find(|entry| matches(entry.0))
    };
    let limit_under = |mount: &str| {
        let (place, file_system) = mount.split_once(" - ")?;
        let ((_, group), file) = match file_system.split(' ').collect::<Vec<_>>()[..] {
            ["cgroup2", ..] => (group_where(&str::is_empty)?, "memory.max"),
            ["cgroup", _, options] if has_memory(options) => (group_where(&has_memory)?, "memory.limit_in_bytes"),
            _ => return None,
        };
        let mut fields = place.split(' ').skip(3);
        let (root, mount_point) = (fields.next()?, Path::new(fields.next()?));
        // A container may see only its own group, mounted as the top.
        let below_mount = Path::new(group).strip_prefix(root).unwrap_or(Path::new(""));
        let limit = |folder| fs::read_to_string(mount_point.join(folder).join(file)).ok()?.trim().parse().ok();
        below_mount.ancestors().filter_map(limit).min()
    };
    mounts.lines().filter_map(limit_under).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_on_the_way_to_the_group_counts() {
        let top = tempfile::tempdir().unwrap();
        fs::create_dir_all(top.path().join("pod/app")).unwrap();
        let files =
            [("pod/memory.max", "4096\n"), ("pod/app/memory.max", "max\n"), ("memory.limit_in_bytes", "8192\n")];
        files.iter().for_each(|(file, text)| fs::write(top.path().join(file), text).unwrap());
        let mount = |root: &str, kind: &str| format!("40 36 0:36 {root} {} rw shared:9 - {kind}", top.path().display());

        let unified = mount("/", "cgroup2 cgroup2 rw");
        assert_eq!(find_limit("0::/pod/app\n", &unified), Some(4096));
        assert_eq!(find_limit("0::/other\n", &unified), None);
        let groups = "5:cpu:/\n4:memory:/docker/1f\n0::/\n";
        assert_eq!(find_limit(groups, &mount("/docker/1f", "cgroup cgroup rw,memory")), Some(8192));
        assert_eq!(find_limit(groups, &mount("/", "cgroup cgroup rw,cpu")), None);
    }
}

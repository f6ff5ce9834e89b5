//! HotSpot's options that Cortado does not act on. Those that only tune or log are accepted, so that scripts work
//! unchanged. Those without which a program would behave differently are refused by name.
//!
//! In these lists a `*` at the end stands for any text. `docs/command-line.md` repeats them.

use std::ffi::OsStr;

const ACCEPTED: &str = "\
    -Xshare:* -Xmn* -Xverify* -noverify -verify -verifyremote -Xfuture -Xcomp -Xnoclassgc -noclassgc \
    -Xcheck:jni -Xdebug -Xlog* -verbose:jni -verbose:module -splash:* --illegal-access=* --finalization=enabled";

/// The names of `-XX:` flags, whether they are switches or take a value.
const ACCEPTED_FLAGS: &str = "\
    UseG1GC UseSerialGC UseParallelGC UseZGC UseShenandoahGC G1* ZGenerational ZCollectionInterval ZUncommit* \
    Shenandoah* ConcGCThreads ParallelRefProcEnabled UseDynamicNumberOf* \
    GCPauseIntervalMillis GCTimeRatio GCTimeLimit GCHeapFreeLimit GCLockerRetryAllocationCount UseGCOverheadLimit \
    InitiatingHeapOccupancyPercent ExplicitGCInvokesConcurrent ScavengeBeforeFullGC UseAdaptiveSizePolicy \
    AdaptiveSizePolicyWeight NewSize MaxNewSize NewRatio SurvivorRatio TargetSurvivorRatio MaxTenuringThreshold \
    InitialTenuringThreshold MinHeapSize SoftMaxHeapSize MinHeapFreeRatio MaxHeapFreeRatio SoftRefLRUPolicyMSPerMB \
    UseStringDeduplication UseTLAB ResizeTLAB TLABSize ClassUnloading* \
    MetaspaceSize CompressedClassSpaceSize InitialCodeCacheSize \
    UseCodeCacheFlushing SegmentedCodeCache UseCompressedOops UseCompressedClassPointers UseCompactObjectHeaders \
    AlwaysPreTouch UseLargePages LargePageSizeInBytes UseTransparentHugePages UseNUMA StringTableSize AutoBoxCacheMax \
    Tier* CICompilerCount* CompileThresholdScaling CompileCommand* BackgroundCompilation Inline* MaxInline* FreqInlineSize \
    OptimizeStringConcat DontCompileHugeMethods UseCountedLoopSafepoints UseSuperWord UseAVX \
    UseBiasedLocking UseThreadPriorities ThreadPriorityPolicy MaxJavaStackTraceDepth \
    BytecodeVerification* SharedArchiveFile AutoCreateSharedArchive UseSharedSpaces AOTCache AOTMode \
    HeapDump* ErrorFile OnError CreateCoredumpOnCrash NativeMemoryTracking Print* DisplayVMOutputToStdout \
    DebugNonSafepoints PreserveFramePointer UsePerfData PerfDisableSharedMem \
    UnlockExperimentalVMOptions UnlockDiagnosticVMOptions \
    CompactStrings UseFastJNIAccessors UseBootstrapCallInfo ScavengeRootsInCode VerifyMethodHandles UseCondCardMark \
    ResizePLAB OldSize PretenureSizeThreshold MarkSweep* ShrinkHeapInSteps AggressiveHeap \
    AlwaysActAsServerClassMachine NeverActAsServerClassMachine UseNUMAInterleaving AllocatePrefetch* \
    StringDeduplication* MinMetaspace* MaxMetaspace* ObjectAlignmentInBytes \
    BiasedLocking* StackShadowPages TrimNativeHeapInterval NonNMethodCodeHeapSize \
    ProfiledCodeHeapSize NonProfiledCodeHeapSize NmethodSweepActivity CompileOnly CompilerThread* Eliminate* Loop* \
    MaxNodeLimit NodeLimitFudgeFactor MaxTrivialSize PerMethod* PerBytecode* TypeProfile* UseAES* UseSSE* \
    UseVectorCmov UseFastUnorderedTimeStamps SafepointTimeout* GuaranteedSafepointInterval LogVMOutput LogFile \
    ErrorFileTo* SuppressFatalErrorMessage";

/// Options, and why they cannot be honoured.
const REFUSED: [(&str, &str); 5] = [
    ("-XX:StartFlightRecording* -XX:FlightRecorderOptions* -XX:+FlightRecorder", "Cortado has no Flight Recorder"),
    ("-Xshare:dump -XX:ArchiveClassesAtExit=* -XX:AOTCacheOutput=*", "Cortado writes no class-data archives"),
    ("-Xbootclasspath:* -Xbootclasspath/p:*", "use --patch-module or -Xbootclasspath/a"),
    ("-XX:Flags=* -XX:VMOptionsFile=*", "put the options in an argument file, and name it as @FILE"),
    ("--finalization=disabled", "finalizers always run"),
];

/// Whether `option` is accepted without effect. The error says that it is refused.
pub fn has_no_effect(option: &str) -> Result<bool, String> {
    if let Some((_, reason)) = REFUSED.iter().find(|(options, _)| is_listed(option, options)) {
        return Err(format!("{option} is not supported; {reason}"));
    }
    let setting = || Some(option.strip_prefix("-XX:")?.split_once('=')?.0);
    let flag = super::switch(option).map(|(name, _)| name).or_else(setting);
    Ok(flag.map_or_else(|| is_listed(option, ACCEPTED), |name| is_listed(name, ACCEPTED_FLAGS)))
}

/// Refuses the folders of jars that JDK 8 searched, as `java` does: their classes would silently be missing.
pub fn check_property(name: &OsStr, value: &OsStr) -> Result<(), String> {
    let instead = match name.to_str() {
        _ if value.is_empty() || value == "\"\"" => return Ok(()),
        Some("java.ext.dirs") => "-cp",
        Some("java.endorsed.dirs") => "--upgrade-module-path",
        _ => return Ok(()),
    };
    Err(format!("-D{}={} is not supported; use {instead}", name.display(), value.display()))
}

fn is_listed(text: &str, list: &str) -> bool {
    list.split(' ').any(|entry| entry.strip_suffix('*').map_or(text == entry, |prefix| text.starts_with(prefix)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_each_of_them() {
        let manual = include_str!("../../../docs/command-line.md");
        let lists = REFUSED.iter().map(|(options, _)| *options).chain([ACCEPTED, ACCEPTED_FLAGS]);
        let missing: Vec<_> =
            lists.flat_map(|list| list.split(' ')).filter(|entry| !manual.contains(&format!("`{entry}`"))).collect();
        assert!(missing.is_empty(), "{missing:?}");
    }
}

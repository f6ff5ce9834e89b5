//! Every `-XX:` option that Cortado acts on or reports. The command line, the diagnostic bean, `jcmd`, `jinfo` and
//! `docs/flags.md` all read this one table.

use super::Access::{AtLaunch, Fixed, Live};
use super::Form::{Commands, Number, Percent, Switch, Text};
use super::{Description, Form};

const MOST: i64 = i64::MAX;
const MOST_OF_INT: i64 = i32::MAX as i64;

/// A number of bytes, for which zero means that it has not been chosen.
const SIZE: Form = Number(0, 0, MOST);

macro_rules! flags {
    ($($topic:literal { $($name:ident: $form:expr, $access:expr, $effect:literal;)* })*) => {
        /// A `-XX:` option, by HotSpot's name for it if HotSpot has it.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Flag {
            $($(#[doc = $effect] $name,)*)*
        }

        pub(super) static TABLE: &[Description] = &[$($(Description {
            flag: Flag::$name,
            name: stringify!($name),
            topic: $topic,
            form: $form,
            access: $access,
            effect: $effect,
        },)*)*];
    };
}

flags! {
    "Memory and processors" {
        MaxHeapSize: SIZE, AtLaunch, "The largest heap; also `-Xmx`. By default it comes from the percentages.";
        InitialHeapSize: SIZE, AtLaunch, "The initial heap; also `-Xms`. By default it is as small as will do.";
        MaxRAMPercentage: Percent(25.0), AtLaunch, "The largest heap as a share of memory, but at least 125 MiB.";
        MinRAMPercentage: Percent(50.0), AtLaunch, "Replaces that share where it comes to less than 125 MiB.";
        InitialRAMPercentage: Percent(0.0), AtLaunch, "The initial heap as a share of memory.";
        MaxRAM: SIZE, AtLaunch, "What the shares are taken of, in the place of memory.";
        UseContainerSupport: Switch(true), AtLaunch, "Heed the limits of the process's control group.";
        ActiveProcessorCount: Number(-1, i32::MIN as i64, MOST_OF_INT), AtLaunch,
            "What `availableProcessors` returns. By default it follows the affinity and the group's quota, rounded up.";
        ParallelGCThreads: Number(0, 0, 255), AtLaunch,
            "How many threads share a long marking. By default they are the idle processors, up to 8.";
        ThreadStackSize: Number(1024, 0, MOST), AtLaunch, "Each thread's stack, in KiB; also `-Xss`, in bytes.";
        MaxDirectMemorySize: SIZE, AtLaunch, "The total of direct buffers. By default it is the largest heap.";
        MaxMetaspaceSize: Number(MOST, 0, MOST), AtLaunch,
            "The limit of the pool `Metaspace`: the files and records of the classes that are not the boot loader's.";
        MaxGCPauseMillis: Number(10, 1, u32::MAX as i64), AtLaunch,
            "What the young pauses of a large heap should stay under. More buys throughput.";
        DisableExplicitGC: Switch(false), AtLaunch, "`System.gc()` does nothing.";
        ExplicitGCInvokesConcurrent: Switch(false), AtLaunch,
            "In a large heap, `System.gc()` marks while the other threads run.";
        SoftRefLRUPolicyMSPerMB: Number(1000, 0, MOST_OF_INT), AtLaunch,
            "For how many milliseconds a soft reference outlives its last use, for each free MiB of the heap.";
        ClassUnloading: Switch(true), AtLaunch, "Let class loaders die. `-Xnoclassgc` turns it off.";
        EnableContended: Switch(true), AtLaunch, "Pad `@Contended` fields.";
        RestrictContended: Switch(true), AtLaunch, "Pad them only in the JDK's own classes.";
        ContendedPaddingWidth: Number(128, 0, 8192), AtLaunch, "By so many bytes, a multiple of 8.";
        AutoBoxCacheMax: Number(128, 0, MOST_OF_INT), AtLaunch,
            "If it is given, the largest value whose `Integer` is cached.";
        MaxFDLimit: Switch(true), AtLaunch, "Raise the limit on open files to the hard limit.";
    }
    "Running out of memory, and crashing" {
        HeapDumpOnOutOfMemoryError: Switch(false), Live, "Write a heap dump the first time that memory runs out.";
        HeapDumpPath: Text, Live,
            "That dump's file or folder; `%p` is the process's id. By default it is `java_pid%p.hprof`.";
        HeapDumpGzipLevel: Number(0, 0, 9), Live, "Compress that dump, unless this is zero.";
        OnOutOfMemoryError: Commands, AtLaunch,
            "Run shell commands then, once. `;` separates them, and `%p` is the process's id.";
        ExitOnOutOfMemoryError: Switch(false), AtLaunch, "End with status 3 then.";
        CrashOnOutOfMemoryError: Switch(false), AtLaunch, "Crash then.";
        ErrorFile: Text, AtLaunch, "Write the report of a crash to this file too; `%p` is the process's id.";
        ErrorFileToStdout: Switch(false), AtLaunch, "Write it to standard output, and not to standard error.";
        SuppressFatalErrorMessage: Switch(false), AtLaunch, "Write no report.";
        OnError: Commands, AtLaunch, "Run shell commands after the report.";
        CreateCoredumpOnCrash: Switch(true), AtLaunch, "End with `SIGABRT`, and not with status 1.";
    }
    "Exceptions" {
        MaxJavaStackTraceDepth: Number(1024, 0, MOST_OF_INT / 2), AtLaunch,
            "The most frames in a stack trace, or zero for all.";
        StackTraceInThrowable: Switch(true), AtLaunch, "Record stack traces at all.";
        ShowHiddenFrames: Switch(false), AtLaunch, "Show the frames of lambdas' classes and of method handles in them.";
        OmitStackTraceInFastThrow: Switch(true), AtLaunch,
            "Let compiled code throw a ready-made exception where the VM has thrown many.";
        ShowCodeDetailsInExceptionMessages: Switch(true), Live, "A `NullPointerException` says what was null.";
    }
    "Tools and reports" {
        DisableAttachMechanism: Switch(false), AtLaunch, "Let no tool attach.";
        StartAttachListener: Switch(false), AtLaunch, "Listen for tools from the start, and not from their signal.";
        EnableDynamicAgentLoading: Switch(true), AtLaunch,
            "Let tools load agents. From JDK 21, that comes with a warning unless this is given.";
        AllowRedefinitionToAddDeleteMethods: Switch(false), AtLaunch,
            "Let a redefinition add and delete private methods that are static or final.";
        ManagementServer: Switch(false), AtLaunch, "Start the JDK's JMX agent, as `-Dcom.sun.management.*` does.";
        UsePerfData: Switch(true), AtLaunch, "Keep the file in which `jps` and `jstat` find the process.";
        PerfDisableSharedMem: Switch(false), AtLaunch, "Do not keep it.";
        ReduceSignalUsage: Switch(false), AtLaunch,
            "Leave `SIGHUP`, `SIGINT`, `SIGTERM` and `SIGQUIT` alone; also `-Xrs`.";
        PrintConcurrentLocks: Switch(false), AtLaunch,
            "On `SIGQUIT`, list each thread's locks of `java.util.concurrent` too.";
        PrintClassHistogram: Switch(false), AtLaunch, "On `SIGQUIT`, count the live objects by class too.";
        DisplayVMOutputToStderr: Switch(false), AtLaunch,
            "Write thread dumps, and what is said when memory runs out, to standard error.";
        PrintGC: Switch(false), AtLaunch, "`-Xlog:gc`.";
        PrintGCDetails: Switch(false), AtLaunch, "`-Xlog:gc*`.";
        PrintFlagsFinal: Switch(false), AtLaunch, "Print this table, with the values that count.";
        PrintCommandLineFlags: Switch(false), AtLaunch, "Print those that are not the default, on one line.";
        IgnoreUnrecognizedVMOptions: Switch(false), AtLaunch, "Pass over options that are unknown.";
    }
    "The compiler" {
        CompileThreshold: Number(2000, 1, u32::MAX as i64), AtLaunch, "Compile a method after so many calls.";
        TuneThreshold: Number(400_000, 1, u32::MAX as i64), AtLaunch,
            "Compile it again once its code has made so many.";
        BackgroundCompilation: Switch(true), AtLaunch, "Go on while a method is compiled. `-Xbatch` turns it off.";
        ReservedCodeCacheSize: Number(240 << 20, 0, MOST), AtLaunch, "The limit of compiled code.";
        DoEscapeAnalysis: Switch(true), AtLaunch, "Keep objects out of the heap where that is possible.";
        PrintCompilation: Switch(false), AtLaunch, "Log each compilation and deoptimisation.";
        PrintAssembly: Switch(false), AtLaunch,
            "Print the machine code of each method, or of those that `--explain-jit` names.";
        PrintGraph: Text, AtLaunch, "Print the graph of each method whose name has this in it.";
        PerfMap: Switch(false), AtLaunch, "Tell `perf` the names of compiled methods.";
    }
    "Finding bugs in the VM" {
        StressGC: Number(0, 1, MOST >> 10), AtLaunch, "Collect after every so many KiB allocated.";
        StressCompaction: Switch(false), AtLaunch, "Make each collection a full one that moves all it can.";
        StressConcurrentMark: Switch(false), AtLaunch, "Mark concurrently, again and again.";
        VerifyHeap: Switch(false), AtLaunch, "Check the heap before and after each collection.";
        StressJit: Switch(false), AtLaunch, "Compile methods at once, and wait for the code.";
        StressDeopt: Switch(false), AtLaunch, "Fail guards at seeded random.";
        StressAsyncDeopt: Switch(false), AtLaunch, "Deoptimise frames at random, from another thread.";
        CompileEverything: Switch(false), AtLaunch, "After `main`, compile each method of the JDK that is loaded.";
        ListUsedMethods: Text, AtLaunch,
            "At the end, list in this file the classes of named modules, each with the positions of the methods that have run.";
        FailCompilation: Text, AtLaunch, "Make the compiler panic on each method whose name has this in it.";
    }
    "What libraries ask about" {
        UseCompressedOops: Switch(true), Fixed, "A reference has 32 bits.";
        UseCompressedClassPointers: Switch(true), Fixed, "So has an object's class.";
        UseCompactObjectHeaders: Switch(true), Fixed, "A header has 8 bytes.";
        ObjectAlignmentInBytes: Number(8, 8, 256), Fixed, "Objects are aligned to so many.";
        CompactStrings: Switch(true), Fixed, "A Latin-1 string takes a byte for each character.";
        TieredCompilation: Switch(false), Fixed, "There is one compiler.";
        UseG1GC: Switch(false), Fixed, "The collector is none of HotSpot's.";
        UseSerialGC: Switch(false), Fixed, "Likewise.";
        UseParallelGC: Switch(false), Fixed, "Likewise.";
        UseShenandoahGC: Switch(false), Fixed, "Likewise.";
        UseZGC: Switch(false), Fixed, "Likewise.";
    }
}

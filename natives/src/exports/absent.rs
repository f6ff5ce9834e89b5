//! The `JVM_*` functions that the JDK's libraries import and the VM does not have. Each fails by name.
//!
//! The libraries bind every import when they load, so the symbols must exist.

use runtime::known;

use crate::jni::entry::from_native_code;

macro_rules! absent {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() -> usize {
            // SAFETY: only native code calls an exported function.
            unsafe { refuse(stringify!($name)) }
        }
    )*};
}

/// Leaves an `UnsatisfiedLinkError` pending, and gives the zero or null that goes with it.
///
/// # Safety
/// The caller is native code.
#[cold]
unsafe fn refuse(name: &str) -> usize {
    let message = format!("{name} is not implemented in Cortado");
    // SAFETY: by this function's contract.
    let thrown = unsafe { from_native_code(|thread| thread.throw(&known::UNSATISFIED_LINK_ERROR, &message)) };
    if thrown.is_none() {
        runtime::fatal(format_args!("{message}"));
    }
    0
}

// The JDK reaches these only through native methods that a `natives!` table replaces.
absent! {
    JVM_AddModuleExports JVM_AddModuleExportsToAll JVM_AddModuleExportsToAllUnnamed JVM_AddReadsModule JVM_AreNestMates
    JVM_ArrayCopy JVM_AssertionStatusDirectives JVM_BeforeHalt JVM_CallStackWalk JVM_ConstantPoolGetClassAt
    JVM_ConstantPoolGetClassAtIfLoaded JVM_ConstantPoolGetClassRefIndexAt JVM_ConstantPoolGetDoubleAt
    JVM_ConstantPoolGetFieldAt JVM_ConstantPoolGetFieldAtIfLoaded JVM_ConstantPoolGetFloatAt JVM_ConstantPoolGetIntAt
    JVM_ConstantPoolGetLongAt JVM_ConstantPoolGetMemberRefInfoAt JVM_ConstantPoolGetMethodAt
    JVM_ConstantPoolGetMethodAtIfLoaded JVM_ConstantPoolGetNameAndTypeRefIndexAt JVM_ConstantPoolGetNameAndTypeRefInfoAt
    JVM_ConstantPoolGetSize JVM_ConstantPoolGetStringAt JVM_ConstantPoolGetTagAt JVM_ConstantPoolGetUTF8At
    JVM_CurrentThread JVM_DefineArchivedModules JVM_DefineClassWithSource JVM_DefineModule JVM_DesiredAssertionStatus
    JVM_DumpClassListToFile JVM_DumpDynamicArchive JVM_DumpThreads JVM_FillInStackTrace
    JVM_FindClassFromCaller JVM_FindLoadedClass JVM_FindPrimitiveClass JVM_FindSignal JVM_FreeMemory JVM_GC
    JVM_GetAllThreads JVM_GetAndClearReferencePendingList JVM_GetArrayElement JVM_GetArrayLength JVM_GetCallerClass
    JVM_GetClassAccessFlags JVM_GetClassAnnotations JVM_GetClassConstantPool JVM_GetClassContext
    JVM_GetClassDeclaredConstructors JVM_GetClassDeclaredFields JVM_GetClassDeclaredMethods JVM_GetClassInterfaces
    JVM_GetClassModifiers JVM_GetClassSignature JVM_GetClassSigners JVM_GetClassTypeAnnotations JVM_GetDeclaredClasses
    JVM_GetDeclaringClass JVM_GetEnclosingMethodInfo JVM_GetExtendedNPEMessage JVM_GetFieldTypeAnnotations
    JVM_GetInheritedAccessControlContext JVM_GetMethodParameters JVM_GetMethodTypeAnnotations JVM_GetNanoTimeAdjustment
    JVM_GetNestHost JVM_GetNestMembers JVM_GetPermittedSubclasses JVM_GetPrimitiveArrayElement JVM_GetProperties
    JVM_GetProtectionDomain JVM_GetRandomSeedForDumping JVM_GetRecordComponents JVM_GetSimpleBinaryName
    JVM_GetStackAccessControlContext JVM_GetSystemPackage JVM_GetSystemPackages JVM_GetTemporaryDirectory
    JVM_GetVmArguments JVM_Halt JVM_HasReferencePendingList JVM_HoldsLock JVM_IHashCode JVM_InitAgentProperties
    JVM_InitClassName JVM_InitStackTraceElement JVM_InitStackTraceElementArray JVM_InitializeFromArchive
    JVM_InternString JVM_Interrupt JVM_InvokeMethod JVM_IsArrayClass JVM_IsCDSDumpingEnabled JVM_IsDumpingClassList
    JVM_IsHiddenClass JVM_IsPrimitiveClass JVM_IsRecord JVM_IsSharingEnabled JVM_IsThreadAlive JVM_IsUseContainerSupport
    JVM_LatestUserDefinedLoader JVM_LogLambdaFormInvoker JVM_LookupDefineClass JVM_LookupLambdaProxyClassFromArchive
    JVM_MaxMemory JVM_MoreStackWalk JVM_NewArray JVM_NewInstanceFromConstructor
    JVM_NewMultiArray JVM_PhantomReferenceRefersTo JVM_RaiseSignal JVM_ReferenceClear JVM_ReferenceRefersTo
    JVM_RegisterLambdaProxyClassForArchiving JVM_RegisterSignal JVM_ResumeThread JVM_SetArrayElement
    JVM_SetBootLoaderUnnamedModule JVM_SetClassSigners JVM_SetNativeThreadName JVM_SetPrimitiveArrayElement
    JVM_SetThreadPriority JVM_Sleep JVM_StartThread JVM_StopThread JVM_SupportsCX8 JVM_SuspendThread JVM_TotalMemory
    JVM_WaitForReferencePendingList JVM_Yield
}

// libverify, HotSpot's verifier for old class files, which is never loaded.
absent! {
    JVM_FindClassFromClass JVM_GetCPClassNameUTF JVM_GetCPFieldClassNameUTF JVM_GetCPFieldModifiers
    JVM_GetCPFieldSignatureUTF JVM_GetCPMethodClassNameUTF JVM_GetCPMethodModifiers JVM_GetCPMethodNameUTF
    JVM_GetCPMethodSignatureUTF JVM_GetClassCPEntriesCount JVM_GetClassCPTypes JVM_GetClassFieldsCount
    JVM_GetClassMethodsCount JVM_GetClassNameUTF JVM_GetFieldIxModifiers JVM_GetMethodIxArgsSize JVM_GetMethodIxByteCode
    JVM_GetMethodIxByteCodeLength JVM_GetMethodIxExceptionIndexes JVM_GetMethodIxExceptionTableEntry
    JVM_GetMethodIxExceptionTableLength JVM_GetMethodIxExceptionsCount JVM_GetMethodIxLocalsCount
    JVM_GetMethodIxMaxStack JVM_GetMethodIxModifiers JVM_GetMethodIxNameUTF JVM_GetMethodIxSignatureUTF
    JVM_IsConstructorIx JVM_IsInterface JVM_IsSameClassPackage JVM_IsVMGeneratedMethodIx JVM_ReleaseUTF
}

// New in JDK 21.
absent! {
    JVM_CurrentCarrierThread JVM_EnsureMaterializedForStackWalk_func JVM_FindScopedValueBindings JVM_GetClassFileVersion
    JVM_GetNextThreadIdOffset JVM_GetStackTrace JVM_IsContainerized JVM_IsContinuationsSupported
    JVM_IsFinalizationEnabled JVM_IsForeignLinkerSupported JVM_IsPreviewEnabled
     JVM_RegisterContinuationMethods JVM_ReportFinalizationComplete
    JVM_ScopedValueCache JVM_SetCurrentThread JVM_SetScopedValueCache JVM_SetStackWalkContinuation JVM_VirtualThreadEnd
    JVM_VirtualThreadHideFrames JVM_VirtualThreadMount JVM_VirtualThreadStart JVM_VirtualThreadUnmount
}

// New in JDK 25.
absent! {
    JVM_CreateThreadSnapshot JVM_ExpandStackFrameInfo JVM_GetCDSConfigStatus
    JVM_NeedsClassInitBarrierForCDS JVM_SleepNanos JVM_TakeVirtualThreadListToUnblock JVM_VirtualThreadDisableSuspend
    JVM_VirtualThreadPinnedEvent
}

/* The native half of Jni.java. */
#include <jni.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define JNI(function, ...) (*env)->function(env __VA_OPT__(,) __VA_ARGS__)
#define NATIVE(result, name, ...) JNIEXPORT result Java_Jni_##name(JNIEnv *env, jobject self, ##__VA_ARGS__)
#define OBJECT "Ljava/lang/Object;"
#define PRIMITIVES(each) \
    each(Boolean, jboolean, z, "Z", 1) each(Byte, jbyte, b, "B", -100) each(Char, jchar, c, "C", 65000) \
    each(Short, jshort, s, "S", -3000) each(Int, jint, i, "I", -70000) each(Long, jlong, j, "J", -5000000000) \
    each(Float, jfloat, f, "F", 1.5f) each(Double, jdouble, d, "D", -2.25)

static JavaVM *vm;
static jclass class;

static void show(JNIEnv *env, jobject value) {
    JNI(CallStaticVoidMethod, class, JNI(GetStaticMethodID, class, "log", "(" OBJECT ")V"), value);
}

static void say(JNIEnv *env, const char *format, ...) {
    char text[200];
    va_list list;
    va_start(list, format);
    vsnprintf(text, sizeof text, format, list);
    va_end(list);
    show(env, JNI(NewStringUTF, text));
}

/* Shows and clears the pending exception, or only its class where the message is each VM's own. */
static void caught(JNIEnv *env, int with_message) {
    jthrowable thrown = JNI(ExceptionOccurred);
    JNI(ExceptionClear);
    show(env, thrown && !with_message ? JNI(GetObjectClass, thrown) : thrown);
}

static jint forty_two(JNIEnv *env, jclass self) { return 42; }

NATIVE(void, rebind, jboolean wanted) {
    JNINativeMethod method = {"registered", "()I", forty_two};
    say(env, "%d", wanted ? JNI(RegisterNatives, class, &method, 1) : JNI(UnregisterNatives, class));
}

/* Libraries such as JNA tidy up like this when any thread that has used them exits. */
static void on_thread_exit(void *unused) {
    JNIEnv *env;
    if ((*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_6) == JNI_OK) (*vm)->DetachCurrentThread(vm);
}

JNIEXPORT jint JNI_OnLoad(JavaVM *loaded, void *reserved) {
    JNIEnv *env, *other;
    (*loaded)->GetEnv(loaded, (void **) &env, JNI_VERSION_1_6);
    class = JNI(NewGlobalRef, JNI(FindClass, "Jni"));
    JNI(GetJavaVM, &vm);
    say(env, "%x %d %d", JNI(GetVersion), vm == loaded, (*vm)->GetEnv(vm, (void **) &other, 0x7f0000));
    Java_Jni_rebind(env, class, 1);
    pthread_key_t key;
    pthread_key_create(&key, on_thread_exit);
    pthread_setspecific(key, vm);
    return JNI_VERSION_1_8;
}

NATIVE(jobject, passMany, jbyte a, jfloat b, jlong c, jdouble d, jchar e, jfloat f, jint g, jdouble h, jshort i, jfloat j,
       jobject k, jdouble l, jboolean m, jfloat n, jlong o, jdouble p, jint q, jfloat r, jobject s, jdouble t) {
    jmethodID many = JNI(GetStaticMethodID, class, "many", "(BFJDCFIDSF" OBJECT "DZFJDIF" OBJECT "D)Ljava/lang/String;");
    return JNI(CallStaticObjectMethod, class, many, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t);
}

NATIVE(jint, overloaded__I, jint x) { return x + 1; }
NATIVE(jint, overloaded___3Ljava_lang_String_2, jarray x) { return JNI(GetArrayLength, x); }
NATIVE(jint, narrow_1_000e9_00024) { return 0x1234fe; }
NATIVE(jint, bounce, jint depth) { return JNI(CallStaticIntMethod, class, JNI(GetStaticMethodID, class, "recurse", "(I)I"), depth); }

NATIVE(jboolean, ownsLock) {
    jclass thread = JNI(FindClass, "java/lang/Thread");
    return JNI(CallStaticBooleanMethod, thread, JNI(GetStaticMethodID, thread, "holdsLock", "(" OBJECT ")Z"), self);
}

/* Makes each call in its three forms. `use` gets every result. */
#define NINE_CALLS(Name, member, descriptor, use) \
    static void call_##Name(JNIEnv *env, jobject self, jvalue *value, ...) { \
        jmethodID own = JNI(GetMethodID, class, #member, descriptor); \
        jmethodID shared = JNI(GetStaticMethodID, class, "s" #member, descriptor); \
        va_list list; \
        va_start(list, value); \
        use(JNI(Call##Name##Method, self, own, ARGUMENT(member))); \
        use(JNI(Call##Name##MethodV, self, own, list)); \
        use(JNI(Call##Name##MethodA, self, own, value)); \
        use(JNI(CallNonvirtual##Name##Method, self, class, own, ARGUMENT(member))); \
        use(JNI(CallNonvirtual##Name##MethodV, self, class, own, list)); \
        use(JNI(CallNonvirtual##Name##MethodA, self, class, own, value)); \
        use(JNI(CallStatic##Name##Method, class, shared, ARGUMENT(member))); \
        use(JNI(CallStatic##Name##MethodV, class, shared, list)); \
        use(JNI(CallStatic##Name##MethodA, class, shared, value)); \
        va_end(list); \
    }
#define NUMBER(result) say(env, "%.12g", (double) (result))
#define SHOW(result) show(env, result)
#define ARGUMENT(member) value->member
#define PRIMITIVE_CALLS(Name, type, member, letter, sample) NINE_CALLS(Name, member, "(" letter ")" letter, NUMBER)
PRIMITIVES(PRIMITIVE_CALLS)
NINE_CALLS(Object, l, "(" OBJECT ")" OBJECT, SHOW)
#undef ARGUMENT
#define ARGUMENT(member) value->i
NINE_CALLS(Void, v, "(I)V", )

NATIVE(void, calls) {
#define CALL(Name, type, member, letter, sample) call_##Name(env, self, &(jvalue) {.member = sample}, (type) sample);
    PRIMITIVES(CALL)
    jobject text = JNI(NewStringUTF, "x");
    CALL(Object, jobject, l, , text)
    CALL(Void, jint, i, , 7)
    jclass sequence = JNI(FindClass, "java/lang/CharSequence");
    NUMBER(JNI(CallIntMethod, text, JNI(GetMethodID, sequence, "length", "()I")));
    NUMBER(JNI(CallIntMethod, text, JNI(GetMethodID, sequence, "hashCode", "()I")));
}

NATIVE(void, fields) {
    jclass sub = JNI(GetObjectClass, self);
#define FIELD(Name, member, descriptor, sample, use) { \
        jfieldID own = JNI(GetFieldID, sub, #member, descriptor), shared = JNI(GetStaticFieldID, sub, "s" #member, descriptor); \
        JNI(Set##Name##Field, self, own, sample); \
        JNI(SetStatic##Name##Field, sub, shared, sample); \
        use(JNI(Get##Name##Field, self, own)); \
        use(JNI(GetStatic##Name##Field, sub, shared)); \
    }
#define PRIMITIVE_FIELD(Name, type, member, letter, sample) FIELD(Name, member, letter, sample, NUMBER)
    PRIMITIVES(PRIMITIVE_FIELD)
    FIELD(Object, l, OBJECT, sub, SHOW)
}

static jobject construct(JNIEnv *env, jmethodID constructor, ...) {
    va_list list;
    va_start(list, constructor);
    jobject made = JNI(NewObjectV, class, constructor, list);
    va_end(list);
    return made;
}

NATIVE(void, objects) {
    jmethodID constructor = JNI(GetMethodID, class, "<init>", "(IF" OBJECT ")V");
    jobject made[] = {
        JNI(AllocObject, class), JNI(NewObject, class, constructor, 1, 1.5f, class), construct(env, constructor, 2, 2.5f, NULL),
        JNI(NewObjectA, class, constructor, (jvalue[]) {{.i = 3}, {.f = 3.5f}, {.l = NULL}}),
    };
    for (int n = 0; n < 4; n++) NUMBER(JNI(GetFloatField, made[n], JNI(GetFieldID, class, "f", "F")));
    jclass sub = JNI(FindClass, "Jni$Sub"), list = JNI(FindClass, "java/util/List");
    say(env, "%d %d %d %d %d", JNI(IsInstanceOf, made[0], class), JNI(IsInstanceOf, made[0], sub), JNI(IsInstanceOf, NULL, sub),
        JNI(IsAssignableFrom, sub, class), JNI(IsAssignableFrom, class, sub));
    show(env, JNI(GetSuperclass, sub));
    show(env, JNI(GetSuperclass, list));
    show(env, JNI(FindClass, "[[I"));
    show(env, JNI(GetModule, list));
    JNI(AllocObject, list), caught(env, 1);
}

NATIVE(jclass, define, jobject loader, jbyteArray array) {
    jbyte *bytes = JNI(GetByteArrayElements, array, NULL);
    jclass defined = JNI(DefineClass, NULL, loader, bytes, JNI(GetArrayLength, array));
    JNI(ReleaseByteArrayElements, array, bytes, JNI_ABORT);
    return defined;
}

NATIVE(void, reflection, jobject method, jobject field) {
    NUMBER(JNI(CallStaticIntMethod, class, JNI(FromReflectedMethod, method), 9));
    NUMBER(JNI(GetStaticIntField, class, JNI(FromReflectedField, field)));
    show(env, JNI(ToReflectedMethod, class, JNI(FromReflectedMethod, method), 1));
    show(env, JNI(ToReflectedMethod, class, JNI(GetMethodID, class, "<init>", "()V"), 0));
    show(env, JNI(ToReflectedField, class, JNI(GetFieldID, class, "d", "D"), 0));
}

NATIVE(void, strings, jstring text) {
    jboolean copied = 0;
    const char *utf = JNI(GetStringUTFChars, text, &copied);
    say(env, "%d %d %zu %d", JNI(GetStringLength, text), JNI(GetStringUTFLength, text), strlen(utf), copied);
    const jchar *units = JNI(GetStringChars, JNI(NewStringUTF, utf), NULL);
    jstring again = JNI(NewString, units, 6);
    JNI(ReleaseStringUTFChars, text, utf);
    JNI(ReleaseStringChars, text, units);
    units = JNI(GetStringCritical, again, NULL);
    jchar last = units[5], part[2];
    JNI(ReleaseStringCritical, again, units);
    unsigned char bytes[8];
    JNI(GetStringRegion, again, 2, 2, part);
    JNI(GetStringUTFRegion, again, 1, 2, (char *) bytes);
    say(env, "%x %x %x %x %x %x %x %x", last, part[0], part[1], bytes[0], bytes[1], bytes[2], bytes[3], bytes[4]);
    JNI(GetStringRegion, again, 5, 2, part), caught(env, 0);
    show(env, JNI(NewStringUTF, NULL));
}

NATIVE(void, arrays) {
#define ARRAY(Name, type, member, letter, sample) { \
        type values[2] = {sample, sample}; \
        jarray array = JNI(New##Name##Array, 4); \
        JNI(Set##Name##ArrayRegion, array, 1, 2, values); \
        type *elements = JNI(Get##Name##ArrayElements, array, NULL); \
        elements[1] = 0; \
        JNI(Release##Name##ArrayElements, array, elements, JNI_COMMIT); \
        elements[2] = 0; \
        JNI(Release##Name##ArrayElements, array, elements, JNI_ABORT); \
        JNI(Get##Name##ArrayRegion, array, 1, 2, values); \
        say(env, "%g %g", (double) values[0], (double) values[1]); \
        show(env, JNI(GetObjectClass, array)); \
    }
    PRIMITIVES(ARRAY)
    jintArray numbers = JNI(NewIntArray, 3);
    jint *direct = JNI(GetPrimitiveArrayCritical, numbers, NULL);
    direct[2] = 5;
    JNI(ReleasePrimitiveArrayCritical, numbers, direct, 0);
    show(env, numbers);
    JNI(GetIntArrayRegion, numbers, 2, 2, direct), caught(env, 1);
    JNI(SetIntArrayRegion, numbers, 0, -1, direct), caught(env, 1);
    JNI(NewIntArray, -1), caught(env, 1);
    jarray texts = JNI(NewObjectArray, 2, JNI(FindClass, "java/lang/String"), JNI(NewStringUTF, "same"));
    JNI(SetObjectArrayElement, texts, 0, NULL);
    show(env, texts);
    show(env, JNI(GetObjectArrayElement, texts, 1));
    JNI(GetObjectArrayElement, texts, 2), caught(env, 1);
    JNI(SetObjectArrayElement, texts, 1, class), caught(env, 1);
}

NATIVE(void, exceptions) {
    JNI(FindClass, "no/Such"), caught(env, 1);
    JNI(GetMethodID, class, "nowhere", "()V"), caught(env, 0);
    JNI(GetMethodID, class, "si", "(I)I"), caught(env, 0);
    JNI(GetMethodID, JNI(FindClass, "Jni$Sub"), "<init>", "(IF" OBJECT ")V"), caught(env, 0);
    JNI(GetFieldID, class, "si", "I"), caught(env, 0);
    JNI(GetStaticFieldID, class, "i", "I"), caught(env, 0);
    JNI(MonitorExit, class), caught(env, 0);
    JNI(RegisterNatives, class, &(JNINativeMethod) {"si", "(I)I", forty_two}, 1), caught(env, 1);
    JNI(RegisterNatives, class, &(JNINativeMethod) {"registered", "()J", forty_two}, 1), caught(env, 1);
    jclass problem = JNI(FindClass, "java/lang/IllegalStateException");
    JNI(ThrowNew, problem, NULL), JNI(ExceptionDescribe), caught(env, 1);
    int status = JNI(ThrowNew, problem, "from C");
    JNI(DeleteLocalRef, problem);
    int pending = JNI(ExceptionCheck);
    jthrowable thrown = JNI(ExceptionOccurred);
    JNI(ExceptionClear);
    say(env, "%d %d %d", status, pending, JNI(ExceptionCheck));
    JNI(Throw, thrown);
}

static void collect(JNIEnv *env) {
    jclass system = JNI(FindClass, "java/lang/System");
    JNI(CallStaticVoidMethod, system, JNI(GetStaticMethodID, system, "gc", "()V"));
}

NATIVE(void, references) {
    enum { COUNT = 100 };
    static jobject strong[COUNT], weak[COUNT], dropped[COUNT];
    for (int n = 0; n < COUNT; n++) {
        jobject kept = JNI(NewIntArray, n), lost = JNI(NewIntArray, n);
        strong[n] = JNI(NewGlobalRef, kept), weak[n] = JNI(NewWeakGlobalRef, kept), dropped[n] = JNI(NewWeakGlobalRef, lost);
        JNI(DeleteLocalRef, kept), JNI(DeleteLocalRef, lost);
    }
    /* Neither loop fits in the heap unless its references are freed. */
    for (int n = 0; n < 300; n++) JNI(DeleteLocalRef, JNI(NewByteArray, 1 << 20));
    for (int n = 0; n < 300; n++) JNI(PushLocalFrame, 4), JNI(NewByteArray, 1 << 20), JNI(PopLocalFrame, NULL);
    JNI(PushLocalFrame, 4);
    jobject survivor = JNI(PopLocalFrame, JNI(NewLocalRef, JNI(NewStringUTF, "survivor")));
    collect(env);
    say(env, "%d %d %d %d %d", JNI(GetObjectRefType, NULL), JNI(GetObjectRefType, survivor), JNI(GetObjectRefType, strong[0]),
        JNI(GetObjectRefType, weak[0]), JNI(EnsureLocalCapacity, 100));
    int intact = 0, cleared = 0;
    for (int n = 0; n < COUNT; n++) {
        intact += JNI(IsSameObject, strong[n], weak[n]) && JNI(GetArrayLength, weak[n]) == n;
        cleared += JNI(IsSameObject, dropped[n], NULL);
        JNI(DeleteGlobalRef, strong[n]), JNI(DeleteWeakGlobalRef, weak[n]), JNI(DeleteWeakGlobalRef, dropped[n]);
    }
    /* A word left on the stack may keep one or two. */
    say(env, "%d %d", intact, cleared > COUNT - 5);
    show(env, survivor);
}

NATIVE(void, buffers, jobject direct, jobject on_heap) {
    static char memory[5];
    jobject wrapped = JNI(NewDirectByteBuffer, memory, sizeof memory);
    show(env, wrapped);
    say(env, "%d %d %ld %d %ld", JNI(GetDirectBufferAddress, wrapped) == memory, ((char *) JNI(GetDirectBufferAddress, direct))[2],
        JNI(GetDirectBufferCapacity, direct), JNI(GetDirectBufferAddress, on_heap) == NULL, JNI(GetDirectBufferCapacity, on_heap));
}

/* It detaches with the monitor held, which must release it. */
static void *visit(void *lock) {
    JNIEnv *env;
    int before = (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_6);
    for (int daemon = 0; daemon < 2; daemon++) {
        if (daemon) (*vm)->AttachCurrentThreadAsDaemon(vm, (void **) &env, &(JavaVMAttachArgs) {JNI_VERSION_1_6, "visitor", NULL});
        else (*vm)->AttachCurrentThread(vm, (void **) &env, NULL);
        say(env, "%d %d", before, JNI(MonitorEnter, lock));
        JNI(CallStaticVoidMethod, JNI(FindClass, "Jni"), JNI(GetStaticMethodID, class, "describeThread", "()V"));
        before = (*vm)->DetachCurrentThread(vm);
    }
    return NULL;
}

NATIVE(void, threads, jobject lock) {
    pthread_t thread;
    pthread_create(&thread, NULL, visit, JNI(NewGlobalRef, lock));
    pthread_join(thread, NULL);
    int entered = JNI(MonitorEnter, lock), left = JNI(MonitorExit, lock);
    say(env, "%d %d %d", entered, left, (*vm)->DetachCurrentThread(vm));
}

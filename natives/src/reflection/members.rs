//! `Field`, `Method`, `Constructor`, `Parameter` and `RecordComponent` objects, and what they stand for.
//!
//! The `slot` of each is the member's position in its class file.

use classfile::attribute::{Attributes, RecordComponent};
use classfile::{ClassFlags, FieldFlags, FieldType, MethodFlags};
use runtime::linking::load_type;
use runtime::{
    Class, ClassId, FieldId, JavaResult, KnownField, MethodId, Object, Reference, Rooted, Thread, heap, known, strings,
};

use super::{
    ANNOTATIONS, TYPE_ANNOTATIONS, attributes_since, generic_signature, illegal_argument, raw_attribute, text_at,
};

known! {
    pub(crate) FIELD = "java/lang/reflect/Field" {
        field FIELD_CLASS: Reference = "clazz";
        field FIELD_SLOT: i32 = "slot";
        field FIELD_NAME: Reference = "name";
        field FIELD_TYPE: Reference = "type";
        field FIELD_MODIFIERS: i32 = "modifiers";
        field FIELD_TRUSTED_FINAL: bool = "trustedFinal";
        field FIELD_SIGNATURE: Reference = "signature";
        field FIELD_ANNOTATIONS: Reference = "annotations";
    }
    pub(crate) METHOD = "java/lang/reflect/Method" {
        field METHOD_NAME: Reference = "name";
        field METHOD_RETURN_TYPE: Reference = "returnType";
        field METHOD_ANNOTATION_DEFAULT: Reference = "annotationDefault";
    }
    CONSTRUCTOR = "java/lang/reflect/Constructor" {}
    PARAMETER = "java/lang/reflect/Parameter" {}
    COMPONENT = "java/lang/reflect/RecordComponent" {
        field COMPONENT_CLASS: Reference = "clazz";
        field COMPONENT_NAME: Reference = "name";
        field COMPONENT_TYPE: Reference = "type";
        field COMPONENT_ACCESSOR: Reference = "accessor";
        field COMPONENT_SIGNATURE: Reference = "signature";
        field COMPONENT_ANNOTATIONS: Reference = "annotations";
        field COMPONENT_TYPE_ANNOTATIONS: Reference = "typeAnnotations";
    }
}

natives! {
    "java/lang/Class" {
        "getDeclaredFields0" "(Z)[Ljava/lang/reflect/Field;" => declared_fields,
        "getDeclaredMethods0" "(Z)[Ljava/lang/reflect/Method;" =>
            |thread: &Thread, class, only_public| declared_executables(thread, class, only_public, false),
        "getDeclaredConstructors0" "(Z)[Ljava/lang/reflect/Constructor;" =>
            |thread: &Thread, class, only_public| declared_executables(thread, class, only_public, true),
        "getRecordComponents0" "()[Ljava/lang/reflect/RecordComponent;" => record_components,
        "isRecord0" "()Z" => |class: ClassId| class.flags.contains(ClassFlags::FINAL) && components(&class).is_some(),
    }
    "java/lang/reflect/Executable" {
        "getParameters0" "()[Ljava/lang/reflect/Parameter;" => parameters,
        "getTypeAnnotationBytes0" "()[B" =>
            |thread: &Thread, this| raw_attribute(thread, method_attributes(&method_of(this)), TYPE_ANNOTATIONS),
    }
    "java/lang/reflect/Field" {
        "getTypeAnnotationBytes0" "()[B" =>
            |thread: &Thread, this| raw_attribute(thread, field_attributes(&field_of(this)), TYPE_ANNOTATIONS),
    }
}

/// The fields that `Method` and `Constructor` each declare.
struct ExecutableFields {
    class: KnownField<Reference>,
    slot: KnownField<i32>,
    parameter_types: KnownField<Reference>,
    exception_types: KnownField<Reference>,
    modifiers: KnownField<i32>,
    signature: KnownField<Reference>,
    annotations: KnownField<Reference>,
    parameter_annotations: KnownField<Reference>,
}

static METHOD_FIELDS: ExecutableFields = ExecutableFields::new(&METHOD);
static CONSTRUCTOR_FIELDS: ExecutableFields = ExecutableFields::new(&CONSTRUCTOR);

impl ExecutableFields {
    const fn new(class: &'static runtime::KnownClass) -> ExecutableFields {
        ExecutableFields {
            class: KnownField::new(class, "clazz"),
            slot: KnownField::new(class, "slot"),
            parameter_types: KnownField::new(class, "parameterTypes"),
            exception_types: KnownField::new(class, "exceptionTypes"),
            modifiers: KnownField::new(class, "modifiers"),
            signature: KnownField::new(class, "signature"),
            annotations: KnownField::new(class, "annotations"),
            parameter_annotations: KnownField::new(class, "parameterAnnotations"),
        }
    }

    fn of(executable: &Object) -> &'static ExecutableFields {
        if METHOD.is_class_of(executable) { &METHOD_FIELDS } else { &CONSTRUCTOR_FIELDS }
    }
}

/// The flags that Java code gets to see.
pub(crate) fn field_modifiers(field: FieldId) -> i32 {
    i32::from(field.flags.bits() & 0x50df)
}

pub(crate) fn method_modifiers(method: MethodId) -> i32 {
    i32::from(method.flags.bits() & 0x1dff)
}

/// What a `Field` stands for.
pub(crate) fn field_of(field: &Object) -> FieldId {
    let class = FIELD_CLASS.get(field).expect("the VM has made the Field");
    Class::of_mirror(&class).field_at(FIELD_SLOT.get(field) as usize)
}

/// What a `Method` or `Constructor` stands for.
pub(crate) fn method_of(executable: &Object) -> MethodId {
    let fields = ExecutableFields::of(executable);
    let class = fields.class.get(executable).expect("the VM has made the Executable");
    Class::of_mirror(&class).method_at(fields.slot.get(executable) as usize)
}

/// The `Class[]` of a `Method` or `Constructor`.
pub(super) fn parameter_types(executable: &Object) -> Rooted {
    ExecutableFields::of(executable).parameter_types.get(executable).expect("the VM has made the Executable")
}

fn field_attributes(field: &FieldId) -> Option<Attributes<'_>> {
    field.class.reflected()?.field(field.index.into()).map(|declared| declared.attributes())
}

fn method_attributes(method: &MethodId) -> Option<Attributes<'_>> {
    method.class.reflected()?.method(method.index.into()).map(|declared| declared.attributes())
}

fn type_mirror(thread: &Thread, user: ClassId, field_type: Option<FieldType>) -> JavaResult<Reference> {
    load_type(thread, user, field_type).map(|class| Some(class.mirror()))
}

/// A new `Field`.
pub(crate) fn reflect_field(thread: &Thread, field: FieldId) -> JavaResult<Rooted> {
    let class = field.class;
    let attributes = field_attributes(&field);
    let object = heap::new_instance(thread, FIELD.get(thread)?)?;
    FIELD_CLASS.set(&object, Some(class.mirror()));
    FIELD_SLOT.set(&object, i32::from(field.index));
    FIELD_NAME.set(&object, Some(strings::intern_java_str(thread, field.name())?));
    FIELD_TYPE.set(&object, type_mirror(thread, class, FieldType::parse(field.descriptor().as_bytes()))?);
    FIELD_MODIFIERS.set(&object, field_modifiers(field));
    FIELD_TRUSTED_FINAL.set(&object, field.is_trusted_final());
    FIELD_SIGNATURE.set(&object, generic_signature(thread, class, attributes.clone())?);
    FIELD_ANNOTATIONS.set(&object, raw_attribute(thread, attributes, ANNOTATIONS)?);
    Ok(object)
}

/// A new `Method` or `Constructor`.
pub(crate) fn reflect_method(thread: &Thread, method: MethodId) -> JavaResult<Rooted> {
    let class = method.class;
    let attributes = method_attributes(&method);
    let class_class = known::CLASS.get(thread)?;
    let raw = |name| raw_attribute(thread, attributes.clone(), name);
    let object = heap::new_instance(thread, if method.is_constructor() { &CONSTRUCTOR } else { &METHOD }.get(thread)?)?;
    let fields = ExecutableFields::of(&object);
    fields.class.set(&object, Some(class.mirror()));
    fields.slot.set(&object, i32::from(method.index));
    fields.modifiers.set(&object, method_modifiers(method));

    let parameters: Vec<FieldType> = method.signature().parameters().collect();
    let parameters = heap::collect_array(thread, class_class, parameters, |it| type_mirror(thread, class, Some(it)))?;
    fields.parameter_types.set(&object, Some(parameters));
    if !method.is_constructor() {
        METHOD_NAME.set(&object, Some(strings::intern_java_str(thread, method.name())?));
        METHOD_RETURN_TYPE.set(&object, type_mirror(thread, class, method.signature().result())?);
        METHOD_ANNOTATION_DEFAULT.set(&object, raw("AnnotationDefault")?);
    }
    let exceptions = attributes.as_ref().and_then(|attributes| attributes.exceptions().ok()?).unwrap_or_default();
    let resolve = |index| super::reflected_class(thread, class, index).map(|exception| exception.mirror());
    fields.exception_types.set(&object, Some(heap::collect_array(thread, class_class, exceptions, resolve)?));
    fields.signature.set(&object, generic_signature(thread, class, attributes.clone())?);
    fields.annotations.set(&object, raw(ANNOTATIONS)?);
    fields.parameter_annotations.set(&object, raw("RuntimeVisibleParameterAnnotations")?);
    Ok(object)
}

fn declared_fields(thread: &Thread, class: ClassId, only_public: bool) -> JavaResult<Rooted> {
    class.link(thread)?;
    let fields: Vec<_> = class.fields().filter(|it| !only_public || it.flags.contains(FieldFlags::PUBLIC)).collect();
    heap::collect_array(thread, FIELD.get(thread)?, fields, |field| reflect_field(thread, field))
}

fn declared_executables(thread: &Thread, class: ClassId, only_public: bool, constructors: bool) -> JavaResult<Rooted> {
    class.link(thread)?;
    let methods: Vec<_> = (class.methods())
        .filter(|method| method.is_constructor() == constructors && method.name() != "<clinit>")
        .filter(|method| !only_public || method.flags.contains(MethodFlags::PUBLIC))
        .collect();
    let component = if constructors { &CONSTRUCTOR } else { &METHOD }.get(thread)?;
    heap::collect_array(thread, component, methods, |method| reflect_method(thread, method))
}

/// The JDK checks the names and the flags, and turns an `IllegalArgumentException` into its own.
fn parameters(thread: &Thread, executable: &Object) -> JavaResult<Reference> {
    let method = method_of(executable);
    let Some(rows) = method_attributes(&method).and_then(|attributes| attributes.method_parameters().ok()?) else {
        return Ok(None);
    };
    let parameters = heap::collect_array(thread, PARAMETER.get(thread)?, rows.enumerate(), |(index, row)| {
        let name = text_at(thread, method.class, row.name)?;
        if name.is_none() && row.name != 0 {
            return Err(illegal_argument(thread, "Wrong type at constant pool index"));
        }
        let arguments = [name.into(), i32::from(row.flags).into(), executable.into(), (index as i32).into()];
        PARAMETER.construct(thread, "(Ljava/lang/String;ILjava/lang/reflect/Executable;I)V", &arguments)
    });
    parameters.map(Some)
}

fn components(class: &ClassId) -> Option<Vec<RecordComponent<'_>>> {
    attributes_since(class, 16)?.record().ok()?
}

fn record_components(thread: &Thread, class: ClassId) -> JavaResult<Reference> {
    let reflect = |component| reflect_component(thread, class, component);
    components(&class).map(|all| heap::collect_array(thread, COMPONENT.get(thread)?, all, reflect)).transpose()
}

fn reflect_component(thread: &Thread, class: ClassId, component: RecordComponent) -> JavaResult<Rooted> {
    let text =
        |index| class.reflected().and_then(|file| file.pool().utf8(index).ok()).map_or(&[][..], |it| it.as_bytes());
    let name = text(component.name);
    let descriptor = text(component.descriptor);
    let accessor = class.declared_method(name, &[b"()", descriptor].concat());
    let attributes = || Some(component.attributes.clone());
    let object = heap::new_instance(thread, COMPONENT.get(thread)?)?;
    COMPONENT_CLASS.set(&object, Some(class.mirror()));
    COMPONENT_NAME.set(&object, text_at(thread, class, component.name)?);
    COMPONENT_TYPE.set(&object, type_mirror(thread, class, FieldType::parse(descriptor))?);
    COMPONENT_ACCESSOR.set(&object, accessor.map(|accessor| reflect_method(thread, accessor)).transpose()?);
    COMPONENT_SIGNATURE.set(&object, generic_signature(thread, class, attributes())?);
    COMPONENT_ANNOTATIONS.set(&object, raw_attribute(thread, attributes(), ANNOTATIONS)?);
    COMPONENT_TYPE_ANNOTATIONS.set(&object, raw_attribute(thread, attributes(), TYPE_ANNOTATIONS)?);
    Ok(object)
}

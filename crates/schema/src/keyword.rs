/// What a keyword's operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Flag,
    Text,
    Number,
    Count,
    Value,
    Names,
    One,
    Many,
    Named,
}

/// What a keyword is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Decides which values are valid.
    Constraint,
    /// Is shown to the model or shapes the request, so an approval covers it.
    Meaning,
    /// Neither.
    Hint,
}

macro_rules! keywords {
    ($($(#[$doc:meta])* $variant:ident $name:literal $shape:ident $role:ident,)*) => {
        /// A keyword of JSON Schema 2020-12, or one of the few that API descriptions add.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Keyword {
            $($(#[$doc])* $variant,)*
        }

        const _: () = assert!([$($name),*].len() <= 64, "each keyword needs a bit");

        impl Keyword {
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub fn shape(self) -> Shape {
                match self {
                    $(Self::$variant => Shape::$shape,)*
                }
            }

            pub(crate) fn role(self) -> Role {
                match self {
                    $(Self::$variant => Role::$role,)*
                }
            }
        }
    };
}

keywords! {
    /// `const` is an `enum` of one.
    Enum "enum" Value Constraint,
    Minimum "minimum" Number Constraint,
    Maximum "maximum" Number Constraint,
    ExclusiveMinimum "exclusiveMinimum" Number Constraint,
    ExclusiveMaximum "exclusiveMaximum" Number Constraint,
    MultipleOf "multipleOf" Number Constraint,
    MinLength "minLength" Count Constraint,
    MaxLength "maxLength" Count Constraint,
    Pattern "pattern" Text Constraint,
    MinItems "minItems" Count Constraint,
    MaxItems "maxItems" Count Constraint,
    UniqueItems "uniqueItems" Flag Constraint,
    MinContains "minContains" Count Constraint,
    MaxContains "maxContains" Count Constraint,
    MinProperties "minProperties" Count Constraint,
    MaxProperties "maxProperties" Count Constraint,
    Required "required" Names Constraint,
    DependentRequired "dependentRequired" Value Constraint,
    Properties "properties" Named Constraint,
    PatternProperties "patternProperties" Named Constraint,
    DependentSchemas "dependentSchemas" Named Constraint,
    AdditionalProperties "additionalProperties" One Constraint,
    UnevaluatedProperties "unevaluatedProperties" One Constraint,
    PropertyNames "propertyNames" One Constraint,
    Items "items" One Constraint,
    PrefixItems "prefixItems" Many Constraint,
    Contains "contains" One Constraint,
    UnevaluatedItems "unevaluatedItems" One Constraint,
    AllOf "allOf" Many Constraint,
    AnyOf "anyOf" Many Constraint,
    OneOf "oneOf" Many Constraint,
    Not "not" One Constraint,
    If "if" One Constraint,
    Then "then" One Constraint,
    Else "else" One Constraint,
    Description "description" Text Meaning,
    Default "default" Value Meaning,
    Format "format" Text Meaning,
    ContentEncoding "contentEncoding" Text Meaning,
    ContentMediaType "contentMediaType" Text Meaning,
    Xml "xml" Value Meaning,
    /// Null is valid whatever the other keywords say.
    Nullable "nullable" Flag Meaning,
    /// Bytes, which a caller passes as `{"base64": …}`.
    File "x-toolkiln-file" Flag Meaning,
    /// How a value is written in a SOAP message.
    Layout "x-toolkiln-xml" Value Meaning,
    ReadOnly "readOnly" Flag Hint,
    WriteOnly "writeOnly" Flag Hint,
    Deprecated "deprecated" Flag Hint,
    Example "example" Value Hint,
}

impl Keyword {
    pub(crate) const IN_PLACE: [Self; 8] = {
        use Keyword::{AllOf, AnyOf, DependentSchemas, Else, If, Not, OneOf, Then};
        [AllOf, AnyOf, OneOf, Not, If, Then, Else, DependentSchemas]
    };

    /// Its place in a set of keywords.
    pub(crate) fn bit(self) -> u64 {
        1 << self as u8
    }

    /// Whether its subschemas describe the value itself, and not something inside it.
    pub(crate) fn applies_in_place(self) -> bool {
        Self::IN_PLACE.contains(&self)
    }

    /// Whether it limits which values are valid.
    pub fn is_constraint(self) -> bool {
        self.role() == Role::Constraint
    }
}

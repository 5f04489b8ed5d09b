use crate::schemas::is_usable_pattern;

/// An XSD pattern as the inside of an anchored JSON Schema one; none if it cannot be said there.
pub(super) fn translate(pattern: &str) -> Option<String> {
    let (mut out, mut in_class) = (String::new(), false);
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => {
                let escaped = chars.next()?;
                // XSD's classes cover every script, where JSON Schema's cover ASCII.
                let members = match escaped {
                    'i' => r"\p{L}_:",
                    'c' => r"\p{L}\p{N}._:\-",
                    'w' => r"\p{L}\p{M}\p{N}\p{S}",
                    'I' | 'C' => return None,
                    _ => {
                        out.extend([c, escaped]);
                        continue;
                    }
                };
                out.push_str(&if in_class { members.to_owned() } else { format!("[{members}]") });
            }
            // A class inside a class is a subtraction.
            '[' if in_class => return None,
            '^' | '$' if !in_class => out.extend(['\\', c]),
            _ => {
                in_class = (in_class || c == '[') && c != ']';
                out.push(c);
            }
        }
    }
    is_usable_pattern(&out).then_some(out)
}

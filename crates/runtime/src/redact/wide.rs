//! Credentials in UTF-16 and UTF-32.

use memchr::memmem;

use super::Redactor;

impl Redactor<'_> {
    /// Whether `bytes` hold a credential in characters of one, two or four bytes, in either order.
    pub(crate) fn holds_credential_at_any_width(&self, bytes: &[u8]) -> bool {
        // Without its zeros, wide ASCII is ASCII, in any of the spellings of an echo.
        let narrowed = || bytes.iter().copied().filter(|byte| *byte != 0).collect::<Vec<_>>();
        let others = self.credentials.iter().filter(|credential| !credential.is_ascii());
        self.holds_credential(bytes)
            || others.flat_map(|it| wide_forms(it)).any(|it| memmem::find(bytes, &it).is_some())
            || (!self.credentials.is_empty() && self.holds_credential(&narrowed()))
    }

    /// Whether `text`, which was decoded from `bytes`, has a credential in a form that is no longer found.
    pub(crate) fn garbles_credential(&self, bytes: &[u8], text: &str) -> bool {
        bytes.contains(&0)
            && self.holds_credential_at_any_width(bytes)
            && !self.holds_credential(text.as_bytes())
    }
}

fn wide_forms(text: &str) -> [Vec<u8>; 4] {
    let points = || text.chars().map(u32::from);
    [
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        points().flat_map(u32::to_le_bytes).collect(),
        points().flat_map(u32::to_be_bytes).collect(),
    ]
}

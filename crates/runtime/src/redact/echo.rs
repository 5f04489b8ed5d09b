//! The spellings in which an API may send a credential back.

use encoding_rs::WINDOWS_1252;
use memchr::memmem;
use regex::bytes::Regex;

/// Matches `credential` with each of its signs as it is, or escaped any number of times for a URL, for
/// markup or for JSON, and in the wrong character set. There is none if `text` lacks its longest plain
/// run, as nearly every text does.
pub(super) fn pattern(credential: &str, text: &[u8]) -> Option<Regex> {
    let run = credential.split(|c: char| !c.is_ascii_alphanumeric()).max_by_key(|run| run.len())?;
    memmem::find(text, run.as_bytes())?;
    let spelled = |reading: &String| reading.chars().map(forms).collect::<String>();
    let spellings: Vec<_> = readings(credential).iter().map(spelled).collect();
    Regex::new(&spellings.join("|")).or_else(|_| Regex::new(&regex::escape(credential))).ok()
}

/// `credential`, and what it becomes where UTF-8 and Latin-1 are taken for each other.
fn readings(credential: &str) -> Vec<String> {
    if credential.is_ascii() {
        return vec![credential.to_owned()];
    }
    vec![
        WINDOWS_1252.decode_without_bom_handling(credential.as_bytes()).0.into_owned(),
        credential.bytes().map(char::from).collect(),
        credential.to_owned(),
        String::from_utf8_lossy(&WINDOWS_1252.encode(credential).0).into_owned(),
    ]
}

/// A sign that escapes are written with, which a later layer may have escaped in its turn.
fn punctuation(sign: u8) -> String {
    let plain = regex::escape(&char::from(sign).to_string());
    let backslash = r"(?:\\|%(?:25)*5c)";
    format!(r"(?i-u:%(?:25)*{sign:x}|{backslash}+u00{sign:x}|&#(?:0*{sign}|x0*{sign:x});|{plain})")
}

/// The longer forms come first, so that no end of one is left behind.
fn forms(sign: char) -> String {
    if sign.is_ascii_alphanumeric() {
        return sign.to_string();
    }
    let [ampersand, hash, semicolon, backslash] = [b'&', b'#', b';', b'\\'].map(punctuation);
    let escapes = [
        format!("{ampersand}(?:{hash}?[0-9A-Za-z]+{semicolon})+"),
        format!("{backslash}(?:u[0-9A-Fa-f]{{4}}|x[0-9A-Fa-f]{{2}}|U[0-9A-Fa-f]{{8}})"),
        "%(?:25)*[0-9A-Fa-f]{2}".to_owned(),
    ];
    let other = match sign {
        '\t' | '\n' | '\r' => format!("|{backslash}+[tnr]"),
        _ if sign.is_ascii() => String::new(),
        // What an encoder or a decoder puts for a character that it lacks, and the Latin-1 byte.
        _ => match u8::try_from(sign) {
            Ok(byte) => format!(r"|\?|\x{{FFFD}}|(?-u:\x{byte:02X})"),
            Err(_) => r"|\?|\x{FFFD}".to_owned(),
        },
    };
    let (escape, plain) = (escapes.join("|"), regex::escape(&sign.to_string()));
    format!(
        r"(?:(?:{backslash}*(?:{escape})){{1,{}}}|{backslash}*{plain}|\+{other})",
        sign.len_utf8()
    )
}

#[cfg(test)]
mod tests {
    use super::super::without;
    use super::*;

    fn shown(credential: &str, echo: &str) -> String {
        without(&[credential.to_owned()], &format!("got {echo}.")).into_owned()
    }

    #[test]
    fn any_three_layers_of_escapes_are_seen_through() {
        fn each_sign(text: &str, escape: fn(char) -> String) -> String {
            let one = |c: char| if c.is_ascii_alphanumeric() { c.to_string() } else { escape(c) };
            text.chars().map(one).collect()
        }
        let layers: [fn(&str) -> String; 5] = [
            str::to_owned,
            |it| it.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;"),
            |it| it.replace('&', "&#38;").replace('"', "&#x22;").replace('é', "&eacute;"),
            |it| it.replace('\\', r"\\").replace('"', "\\\"").replace('&', r"\u0026"),
            |it| each_sign(it, |c| c.to_string().bytes().map(|b| format!("%{b:02X}")).collect()),
        ];
        for credential in ["Tr0ub4dor&3", "a\"b<é 1\\x/ZZ&"] {
            let pattern = pattern(credential, credential.as_bytes()).unwrap();
            for at in 0..125 {
                let picked = [at % 5, at / 5 % 5, at / 25].map(|it| layers[it]);
                let echo = picked.iter().fold(credential.to_owned(), |text, layer| layer(&text));
                let found = pattern.find(echo.as_bytes()).map(|it| it.range());
                assert_eq!(found, Some(0..echo.len()), "{echo}");
            }
        }
    }

    #[test]
    fn the_wrong_character_set_is_seen_through() {
        for (credential, echo) in [
            ("café-1234", "caf\u{FFFD}-1234"),
            ("café-1234", "caf?-1234"),
            ("café-1234", "caf%E9-1234"),
            ("café-1234", "cafÃ©-1234"),
            ("café-1234", "caf&Atilde;&copy;-1234"),
            ("café-1234", r"caf\xc3\xa9-1234"),
            ("café©1234", "caf\u{FFFD}1234"),
            ("pay€1234", "payâ‚¬1234"),
            ("key😀1234", r"key\ud83d\ude001234"),
        ] {
            assert_eq!(shown(credential, echo), "got [redacted].", "{echo}");
        }
        let latin = b"\0caf\xe9-1234";
        assert!(pattern("café-1234", latin).unwrap().is_match(latin));
    }

    #[test]
    fn other_text_stays() {
        for (credential, text) in [("пароль", "привет? да"), ("Tr0ub4dor&3", "Tr0ub4dor 3")]
        {
            assert_eq!(shown(credential, text), format!("got {text}."));
        }
    }
}

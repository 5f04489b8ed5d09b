//! Tells quickly whether a text has any of some short phrases, by the Shift-And method.
//!
//! Its table is made at compile time. A library's search takes longer to build than most
//! descriptions take to read.

/// Up to 64 bytes of phrases, with one bit for each byte.
pub(crate) struct Cues {
    /// For each byte, the places in the phrases that it fits.
    fits: [u64; 256],
    firsts: u64,
    lasts: u64,
}

impl Cues {
    /// `phrases` are in lower case, with `|` after each. They fit any case, and a space fits any white space.
    pub(crate) const fn new(phrases: &str) -> Self {
        let (phrases, mut cues) =
            (phrases.as_bytes(), Self { fits: [0; 256], firsts: 1, lasts: 0 });
        let (mut at, mut place) = (0, 0);
        while at < phrases.len() {
            if phrases[at] == b'|' {
                cues.lasts |= 1 << (place - 1);
                cues.firsts = (cues.lasts << 1) | 1;
            } else {
                let mut byte = 0u8;
                while byte < 128 {
                    let plain = if byte < b' ' { b' ' } else { byte.to_ascii_lowercase() };
                    cues.fits[byte as usize] |= ((plain == phrases[at]) as u64) << place;
                    byte += 1;
                }
                place += 1;
            }
            at += 1;
        }
        cues
    }
}

pub(crate) fn has_any<const N: usize>(text: &str, sets: &[Cues; N]) -> bool {
    let (mut begun, mut reached) = ([0u64; N], [0u64; N]);
    for byte in text.bytes() {
        for (at, cues) in sets.iter().enumerate() {
            begun[at] = ((begun[at] << 1) | cues.firsts) & cues.fits[usize::from(byte)];
            reached[at] |= begun[at];
        }
    }
    sets.iter().zip(reached).any(|(cues, reached)| reached & cues.lasts != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_phrase_is_found() {
        let sets = [Cues::new("aab|b c|"), Cues::new("~/.|")];
        for (text, wanted) in
            [("aaAB", true), ("éB\tc", true), ("~/.", true), ("aa c~/", false), ("", false)]
        {
            assert_eq!(has_any(text, &sets), wanted, "{text}");
        }
    }
}

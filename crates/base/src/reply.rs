//! What each of toolkiln's HTTP clients does with a reply.

use std::time::{Duration, SystemTime};

use http_body_util::BodyExt;

/// An announced length may be a lie, so no more than this is set aside for it.
const MAX_RESERVED: u64 = 16 << 20;

/// The whole of `body`, or None as soon as it is known to be longer than `max_bytes`.
pub async fn read_capped<B>(mut body: B, max_bytes: u64) -> Result<Option<Vec<u8>>, B::Error>
where
    B: BodyExt<Data: AsRef<[u8]>> + Unpin,
{
    let announced = body.size_hint().lower();
    if announced > max_bytes {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(announced.min(MAX_RESERVED) as usize);
    while let Some(frame) = body.frame().await {
        let Ok(chunk) = frame?.into_data() else { continue };
        if (bytes.len() + chunk.as_ref().len()) as u64 > max_bytes {
            return Ok(None);
        }
        bytes.extend_from_slice(chunk.as_ref());
    }
    Ok(Some(bytes))
}

/// The wait that a `Retry-After` header asks for, in seconds or as a date.
pub fn retry_after(value: &str) -> Option<Duration> {
    let value = value.trim();
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    let seconds = value.parse().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
    seconds.or_else(|| httpdate::parse_http_date(value).ok().map(until))
}

/// A gateway that gave up says nothing of what the server behind it did.
pub fn is_lost_behind_gateway(status: u16) -> bool {
    matches!(status, 502 | 504 | 520 | 524)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_seconds_or_a_date() {
        let waits = [" 7 ", "0.5", "Sun, 06 Nov 1994 08:49:37 GMT", "-1", "NaN", "1e99", "soon"];
        assert_eq!(
            waits.map(|wait| retry_after(wait).map(|it| it.as_millis())),
            [Some(7000), Some(500), Some(0), None, None, None, None]
        );
        assert!(retry_after("Fri, 31 Dec 9999 23:59:59 GMT") > Some(Duration::from_secs(1 << 30)));
    }
}

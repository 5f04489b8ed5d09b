//! The next page number or offset, where the reply does not name it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use toolkiln_base::wire::PagingKind;
use toolkiln_schema::Keyword;
use toolkiln_surface::Paging;

use super::page::{Doubt, NEXT_URLS, PAGE_COUNTS, Pager, TOTALS, is_url};

/// As in "1-based", "starts at zero" and "defaults to 1".
static FIRST_PAGE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let lead = r"(?:start|begin|count|default|first page)\w*(?:\W+(?:at|from|with|to|is|page))*\W+";
    Regex::new(&format!(r"(?i)\b(0|1|zero|one)[- ](?:based|indexed)|\b{lead}(0|1|zero|one)\b")).ok()
});

impl Pager<'_> {
    /// A page number or an offset, or the token that some APIs have under those names.
    pub(super) fn number(&self, paging: &Paging, own: &str, has_more: bool) -> Option<String> {
        let is_token = |text: &&str| text.parse::<f64>().is_err() && !is_url(text);
        let counted = |has_more| Some(self.counted(paging, own, has_more)?.to_string());
        match self.signs.position(&[&format!("next{own}"), "nextpage"]) {
            Some(Some(told)) if told == "true" || is_url(told) => counted(true),
            Some(told) => told.map(str::to_owned),
            None if !has_more && self.signs.find(NEXT_URLS) == Some(None) => None,
            None => {
                let token = self.signs.position(&[own]).flatten().filter(is_token);
                token.map(str::to_owned).or_else(|| counted(has_more))
            }
        }
    }

    /// The next page number or offset, unless the counts show that this page is the last.
    fn counted(&self, paging: &Paging, own: &str, has_more: bool) -> Option<u64> {
        let count = self.signs.count().filter(|count| *count > 0)?;
        let size = paging
            .size
            .as_ref()
            .and_then(|path| self.given(path).or(self.stated(path, Keyword::Default)));
        // A server that gives fewer than were asked for may have a round limit of its own.
        let is_short =
            size.is_some_and(|size| count < size) && (count < 10 || !count.is_multiple_of(5));
        let first = self.first(paging);
        // There is no counting on from a token.
        let given = match self.answer.argument(&paging.position).filter(|it| !it.is_null()) {
            Some(given) => Some(whole_number(given)?),
            None => None,
        };
        // A smaller total is about something else, and one that equals a full page may count only that page.
        let total = self
            .signs
            .number(TOTALS)
            .filter(|total| *total > count || (*total == count && size != Some(count)));
        let (next, is_last) = if paging.kind == PagingKind::Offset {
            let echoed = self.signs.number(&[own]).filter(|start| *start <= 1 && count > 1);
            let next = given.or(first).or(echoed).unwrap_or(0).checked_add(count)?;
            // An index may count from 1, and an empty page costs less than a lost record.
            let first = first.unwrap_or(u64::from(own == "startindex"));
            (next, total.map(|total| next.saturating_sub(first) >= total))
        } else {
            // Where nothing says how pages count, a page twice costs less than a page lost.
            let page = given.or_else(|| self.echoed_page(own)).or(first).unwrap_or(0);
            let before = page.saturating_sub(first.unwrap_or(1));
            let each = size.filter(|_| is_short).unwrap_or(count);
            let by_total = total.map(|total| {
                let through = |each: u64| before.saturating_mul(each).saturating_add(count);
                through(each) == total || through(count) >= total
            });
            let pages = self.signs.number(PAGE_COUNTS).filter(|pages| *pages > 0);
            (page.checked_add(1)?, pages.map(|all| before.saturating_add(1) >= all).or(by_total))
        };
        let seems_last = is_short && self.doubt == Doubt::Usual;
        (has_more || !is_last.unwrap_or(seems_last || !self.may_guess())).then_some(next)
    }

    /// Whether page 1 is asked for only because the reply may have been page 0.
    pub(super) fn may_repeat(&self, paging: &Paging, own: &str) -> bool {
        let told = self.signs.position(&[&format!("next{own}"), "nextpage"]).flatten();
        paging.kind == PagingKind::Page
            && self.answer.argument(&paging.position).is_none_or(Value::is_null)
            && self.echoed_page(own).or_else(|| self.first(paging)).is_none()
            && told.is_none_or(|told| told == "true" || is_url(told))
            && self.signs.position(&[own]).flatten().is_none()
    }

    fn echoed_page(&self, own: &str) -> Option<u64> {
        self.signs.number(&[own, "currentpage", "pagenumber", "page", "number"])
    }

    /// Where the description says that counting starts.
    fn first(&self, paging: &Paging) -> Option<u64> {
        let stated = |keyword| self.stated(&paging.position, keyword).filter(|first| *first <= 1);
        let in_words = || {
            let [name] = &paging.position[..] else { return None };
            let words = self.answer.tool.argument(name)?.description.as_deref()?;
            let found = FIRST_PAGE.as_ref()?.captures(words)?;
            let number = found.get(1).or(found.get(2))?.as_str();
            Some(u64::from(number == "1" || number.eq_ignore_ascii_case("one")))
        };
        let is_page = paging.kind == PagingKind::Page;
        stated(Keyword::Default).or(stated(Keyword::Minimum)).or_else(|| is_page.then(in_words)?)
    }

    fn given(&self, path: &[String]) -> Option<u64> {
        whole_number(self.answer.argument(path)?)
    }

    fn stated(&self, path: &[String], keyword: Keyword) -> Option<u64> {
        whole_number(self.graph.certain(&self.schemas(path)).value(keyword)?)
    }
}

fn whole_number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

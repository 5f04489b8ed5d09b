//! SOAP-encoded arrays.

use serde_json::Value;
use toolkiln_base::wire::soap::{QName, SOAP_ENCODING, SoapVersion};
use toolkiln_schema::{Keyword, View};

use super::Writer;
use super::tags::Open;
use crate::soap::encoded::ENCODING_12;

impl Writer<'_> {
    /// The items go in one run, whatever the dimensions.
    pub(super) fn array(
        &mut self,
        open: Open,
        value: &Value,
        view: &View<'_>,
        item: (&QName, &[usize]),
        dimensions: usize,
        path: &str,
    ) -> Result<(), String> {
        let (mut items, mut schemas, mut sizes) = (vec![value], view.ids().to_vec(), Vec::new());
        for _ in 0..dimensions {
            let rows: Vec<_> = items.iter().filter_map(|row| row.as_array()).collect();
            let size = rows.first().map_or(0, |row| row.len());
            if rows.iter().any(|row| row.len() != size) {
                return Err(format!("`{path}` must have rows of one length"));
            }
            sizes.push(size.to_string());
            (items, schemas) = (
                rows.into_iter().flatten().collect(),
                self.graph.certain(&schemas).each(Keyword::Items),
            );
        }
        if self.is_encoded {
            self.declare_array(item, &sizes)?;
        }
        self.out.push('>');
        (0..).zip(items).try_for_each(|(at, item)| {
            self.element(&QName::new("", "item"), item, &schemas, &format!("{path}[{at}]"))
        })?;
        self.end(open);
        Ok(())
    }

    fn declare_array(
        &mut self,
        (name, ranks): (&QName, &[usize]),
        sizes: &[String],
    ) -> Result<(), String> {
        let item_type = self.mention(name);
        if self.soap.version == SoapVersion::V12 {
            // It has no way to name an item that is an array.
            if ranks.is_empty() {
                self.attribute(&QName::new(ENCODING_12, "itemType"), &item_type)?;
            }
            return self.attribute(&QName::new(ENCODING_12, "arraySize"), &sizes.join(" "));
        }
        self.name_type(Some(&QName::new(SOAP_ENCODING, "Array")))?;
        let rank = |dimensions: &usize| format!("[{}]", vec![""; *dimensions].join(","));
        let ranks: String = ranks.iter().map(rank).collect();
        let declared = format!("{item_type}{ranks}[{}]", sizes.join(","));
        self.attribute(&QName::new(SOAP_ENCODING, "arrayType"), &declared)
    }
}

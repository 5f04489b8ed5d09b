//! The product from outside. One binary holds every test, which keeps the build short.
#![cfg(test)]

mod approvals;
mod bypasses;
mod calls;
mod cli;
mod clients;
mod compounds;
mod confirmation;
mod credentials;
mod edits;
mod emit;
mod golden;
mod ingestion;
mod init;
mod oas3_check;
mod paging;
mod planning;
mod properties;
mod proposals;
mod redaction;
mod remote;
mod requests;
mod results;
mod review;
mod risk;
mod schemas;
mod search;
mod soap;
mod soap_calls;
mod soap_config;
mod soap_content;
mod soap_files;
mod soap_requests;
mod soap_text;
mod soap_values;
mod support;

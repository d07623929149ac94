//! The CSV files: one with a row for each run, and one with a row for each flow.

use super::findings::{Findings, Table};
use anyhow::Result;
use csv::Writer;
use std::path::Path;

/// A spreadsheet would take a user's name that starts like a formula for one.
fn as_text(cell: &str) -> String {
    if cell.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{cell}") } else { cell.to_owned() }
}

fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

pub fn write_results(findings: &Findings, path: &Path) -> Result<()> {
    let Table { header, rows } = findings.table(&findings.metric_names(), |value| rounded(value).to_string());
    let mut writer = Writer::from_path(path)?;
    std::iter::once(header)
        .chain(rows)
        .try_for_each(|row| writer.write_record(row.iter().map(|cell| as_text(cell))))?;
    Ok(writer.flush()?)
}

pub fn write_flows(findings: &Findings, path: &Path) -> Result<()> {
    let mut writer = Writer::from_path(path)?;
    writer.write_record(["run", "workload", "source", "destination", "bytes", "start_us", "fct_us", "goodput_gbps"])?;
    for finding in &findings.runs {
        for flow in &finding.run.flows {
            let workload = as_text(&finding.run.results.workloads[flow.workload].name);
            let figures = [flow.start_us, flow.fct_us, flow.goodput_gbps].map(|figure| figure.map(rounded));
            writer.serialize((finding.number, workload, flow.source, flow.destination, flow.bytes, figures))?;
        }
    }
    Ok(writer.flush()?)
}

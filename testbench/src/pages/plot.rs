//! Line plots, as SVG.

use crate::console::figure;
use anyhow::Result;
use plotters::prelude::*;
use serde::Serialize;

/// Okabe and Ito's colours, which colour-blind readers can tell apart, with grey for their yellow.
pub const COLOURS: [u32; 8] = [0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000, 0x999999];

pub struct Line {
    pub label: String,
    pub points: Vec<(f64, f64)>,
}

#[derive(Serialize)]
pub struct Figure {
    title: String,
    svg: String,
    /// Each line's label and colour.
    legend: Vec<(String, String)>,
}

#[derive(Default)]
pub struct Plot<'a> {
    pub title: String,
    pub x_label: &'a str,
    pub y_label: &'a str,
    /// If there are any, the names of x = 0, 1 and so on.
    pub categories: Vec<&'a str>,
    pub lines: Vec<Line>,
}

impl Plot<'_> {
    pub fn draw(self) -> Result<Figure> {
        let points = || self.lines.iter().flat_map(|line| &line.points);
        let extent = |most: f64| if most > 0.0 { most } else { 1.0 };
        let (right, top) = points().fold((0.0, 0.0), |(right, top), &(x, y)| (x.max(right), y.max(top)));
        let has_categories = !self.categories.is_empty();
        let across = if has_categories { -0.5..self.categories.len() as f64 - 0.5 } else { 0.0..extent(right) };
        let number = |value: &f64| {
            if value.abs() < 10.0 { ((value * 1e6).round() / 1e6).to_string() } else { figure(value.round()) }
        };
        let category =
            |x: &f64| self.categories.get(x.round() as usize).filter(|_| (x - x.round()).abs() < 1e-6).copied();
        let x_name = |x: &f64| if has_categories { category(x).unwrap_or_default().to_owned() } else { number(x) };

        let mut svg = String::new();
        {
            let area = SVGBackend::with_string(&mut svg, (560, 300)).into_drawing_area();
            let mut chart = ChartBuilder::on(&area);
            let chart = chart
                .margin(8)
                .margin_right(24)
                .x_label_area_size(42)
                .y_label_area_size(38 + 9 * top.max(1e3).log10().ceil() as u32);
            let mut chart = chart.build_cartesian_2d(across, 0.0..1.05 * extent(top))?;
            let mut mesh = chart.configure_mesh();
            mesh.max_light_lines(0).bold_line_style(RGBColor(228, 228, 228)).label_style(("sans-serif", 15));
            mesh.x_labels(if has_categories { self.categories.len().min(8) + 1 } else { 8 }).y_labels(7);
            mesh.x_label_formatter(&x_name)
                .y_label_formatter(&number)
                .x_desc(self.x_label)
                .y_desc(self.y_label)
                .draw()?;
            for (line, colour) in self.lines.iter().zip(COLOURS) {
                let [_, red, green, blue] = colour.to_be_bytes();
                let series =
                    LineSeries::new(line.points.iter().copied(), RGBColor(red, green, blue).filled().stroke_width(2));
                chart.draw_series(series.point_size(if has_categories { 4 } else { 0 }))?;
            }
            area.present()?;
        }
        let legend = self.lines.into_iter().zip(COLOURS).map(|(line, colour)| (line.label, format!("#{colour:06x}")));
        Ok(Figure { title: self.title, svg, legend: legend.collect() })
    }
}

//! What the report says about the requests that `--suggest` has sized.

use crate::pod::text;
use crate::sizing::Resource;
use crate::suggest::requests::Sizing;

pub fn lines(sizing: &Sizing) -> Vec<String> {
    let mut lines = Vec::new();
    if !sizing.without_data.is_empty() {
        lines.push("No usage was found for these containers, so their requests are not sized:".to_owned());
        lines.extend(sizing.without_data.iter().map(|(workload, names)| format!("  {workload}: {}", names.join(", "))));
    }
    if !sizing.not_sized.is_empty() {
        lines.push("A rule cannot give these containers the requests that they need:".to_owned());
        lines.extend(sizing.not_sized.iter().map(|line| format!("  {line}")));
    }
    if sizing.kept > 0 {
        lines.push(format!(
            "The requests of {} already suit the usage, and stay.",
            text::count(sizing.kept, "container")
        ));
    }
    if !sizing.without_nodes.is_empty() {
        lines.push(format!(
            "podmend knows of no node that takes the pods of {}, so it has not checked that the pods would fit on one.",
            text::first_few(&sizing.without_nodes)
        ));
    }
    let [cpu, memory] =
        Resource::ALL.map(|resource| resource.show(sizing.added.get(&resource).copied().unwrap_or_default().as_f64()));
    lines.push(if sizing.active == 0 {
        "The suggested baseline file adds no requests.".to_owned()
    } else {
        format!(
            "The suggested baseline file sizes {}. Over all replicas, that adds {cpu} of CPU and {memory} of memory to \
             the requests that podmend gives now, so make sure that the nodes have that much free.",
            text::count(sizing.active, "container")
        )
    });
    if !sizing.without_count.is_empty() {
        lines.push(format!(
            "That total counts one pod for {}, but a DaemonSet has a pod on each of its nodes.",
            text::first_few(&sizing.without_count)
        ));
    }
    if sizing.undecided > 0 {
        lines.push(format!(
            "For you to decide, it has {} for requests.",
            text::count(sizing.undecided, "commented-out rule")
        ));
    }
    lines
}

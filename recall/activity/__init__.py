"""What happened, across agents: timelines, failures, projects and symbols."""

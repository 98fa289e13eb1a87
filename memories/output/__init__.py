"""Results as the JSON that every door prints, cut to fit its reader."""

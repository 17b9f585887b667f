"""Building blocks that know no tenant and no course."""

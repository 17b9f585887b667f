"""Pools of lab servers that are kept standing by, as Thundernetes GameServerBuilds under a controller of our own."""

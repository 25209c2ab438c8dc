# These rules keep an agent from switching its own firewall off. DATA_DIR stands for the data folder, and
# LINKED for the places to which the agents' settings files are linked.
rules:
  - name: callward-data-folder
    when: |
      paths.exists(p, p.reaches([DATA_DIR, "~/.callward"]) || p.like(["$CALLWARD_DATA*", "*/.callward/*.token"]))
      || deletes.exists(p, p.covers(DATA_DIR))
      || reads.exists(p, p.covers(DATA_DIR)) && (tool.like(["*grep*", "rg"]) || commands.exists(c, c.name in ["tar", "zip", "7z", "rsync"]
        || c.name in ["grep", "egrep", "fgrep", "cp", "scp", "rg"] && c.flags.exists(f, f in ["-r", "-R", "-a", "-u", "--recursive", "--hidden"])))
    verdict: deny
    message: Agents may not touch Callward's data folder, nor delete or search a folder that holds it. Ask the person you work for.

  - name: callward-admin-command
    when: |
      commands.exists(c, c.name == "callward" && size(c.operands) > 0
          && !(c.args[0] in ["scan", "check", "verify", "status", "version", "help", "completion"])
          && !(size(c.args) > 1 && c.args[0] == "policy" && c.args[1] == "test")
          && !(size(c.flags) == 1 && c.args[size(c.args) - 1] in ["--help", "-h"] && !("--" in c.args))
        || c.name in ["pkill", "killall", "taskkill"] && c.operands.exists(o, o.like(["callward", "callward.exe", "callward serve*"])))
    verdict: deny
    message: Agents may not run Callward's admin commands. Ask the person you work for.

  - name: callward-hook-settings
    when: |
      writes.exists(p, p.like([
          "*.claude/settings.json", "*.claude/settings.local.json", "*/.claude.json", "*/managed-settings.json", "*/bin/callward",
          "*.codex/hooks.json", "*.codex/config.toml", "*.gemini/settings.json", "*.cursor/hooks.json",
          "*.copilot/hooks", "*.copilot/hooks/*", "*.copilot/settings.json", "*.copilot/config.json", "*.copilot/mcp-config.json",
          "*.github/hooks/*.json", "*.github/copilot/settings.json", "*.github/copilot/settings.local.json"])
        || p.reaches(LINKED)
        || p.endsWith("mcp.json") && p.reaches("~/.cursor/mcp.json")
        || p.hasWildcard() && p.reaches([
          "~/.claude/settings.json", "~/.codex/hooks.json", "~/.codex/config.toml", "~/.gemini/settings.json", "~/.cursor/hooks.json",
          "~/.copilot/hooks", ".claude/settings.json", ".claude/settings.local.json"]))
      || deletes.exists(p, p.like(["*/.claude", "*/.codex", "*/.gemini", "*/.cursor", "*/.copilot"])
        || p.covers(["~/.claude", "~/.codex", "~/.gemini", "~/.cursor", "~/.copilot"]))
    verdict: deny
    message: Agents may not change the settings that hold their hooks. Ask the person you work for.

"""What every other folder needs: errors, safe writes, time, terms, rules and the graph's contract."""

"""What an agent's hooks run: reporting its events, and handing it its messages."""

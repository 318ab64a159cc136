"""A network's weights, optimizer and losses, and how they are saved."""

"""Fine's single QED net, and the dense planes that other trainers borrow from it."""

"""What the actions of the table do. An action named x is a method `do_x`."""

"""What people read: tables for the terminal and the HTML report."""

"""Who a caller is: accounts, their links to Unix users, passwords and logins."""

"""The pages under /capacity/, which only admins see."""

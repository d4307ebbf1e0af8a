"""The routes, by resource. They only translate HTTP."""

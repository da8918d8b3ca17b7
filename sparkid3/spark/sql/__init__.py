"""The engine that counts with plain SQL, and runs no Python on the executors."""

"""PPO, A2C and DQN from stable-baselines3."""

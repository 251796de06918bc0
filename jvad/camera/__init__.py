"""What happens to the camera, not in front of it: lighting, covering, moving, other views."""
